package publisher

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// A connection does not say whose it is. Each attempt to find out begins with a probe for the minion that was last seen at its
// origin. If that is the wrong one, or none is known, the minion cannot decrypt the probe and signs in again, which names it. The
// next probe is for that minion.

const (
	// An attempt lasts attemptTime. The pause after it grows to lastPause.
	attemptTime = 3 * time.Second
	lastPause   = 30 * time.Second
	// maxAttempts is how many connections of one origin are tried at once. Each is probed for the minions of the others too.
	maxAttempts = 4
	// maxTried bounds the minions that one attempt probes for, and maxGuessed those of an origin among which it guesses.
	maxTried   = 12
	maxGuessed = 16
	// settleTime is how long after its proof a minion's sign-ins are put down to the probes before it.
	settleTime = 2 * time.Second
	// keptSignIns is how many of the latest sign-ins are kept for minions whose two connections come from different addresses.
	keptSignIns = 64
)

// turns holds the unproved connections of one origin, except those that pause.
type turns struct{ trying, waiting []*subscriber }

// signIn says that a minion was given its keys.
type signIn struct {
	Minion  wire.Minion
	Address string
	// heard is when this member learned of it.
	heard time.Time
}

// SignedIn tells all members of a minion that has just signed in.
func (p *Publisher) SignedIn(caller wire.Caller, from netip.Addr) {
	s := signIn{Minion: minionOf(caller), Address: from.String()}
	p.relayToAll(relayed{Minion: s.Minion, SignedInFrom: s.Address})
	p.noteSignIn(s)
}

func (p *Publisher) noteSignIn(s signIn) {
	s.heard = time.Now()
	now := p.store.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub := p.newest(s.Minion); sub != nil && now-sub.since < settleTime.Microseconds() {
		return
	}
	p.addresses.note(s.Minion.ID, s.Address, s.heard)
	p.signIns = append(p.signIns[max(0, len(p.signIns)+1-keptSignIns):], s)
	if t := p.turns[origin{s.Address, len(s.Minion.ID)}]; t != nil {
		for _, sub := range t.trying {
			p.try(sub, s.Minion.ID)
		}
	}
}

// awaitTurn has an attempt made on a connection when few enough of its origin are under way.
func (p *Publisher) awaitTurn(sub *subscriber) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub.waiting == nil {
		return
	}
	if p.turns[sub.origin] == nil {
		p.turns[sub.origin] = &turns{}
	}
	t := p.turns[sub.origin]
	t.waiting = append(t.waiting, sub)
	p.beginAttempts(sub.origin)
}

// endTurn lets the next connection of an origin be tried. The caller holds the lock.
func (p *Publisher) endTurn(sub *subscriber) {
	if t := p.turns[sub.origin]; t != nil {
		isIt := func(other *subscriber) bool { return other == sub }
		t.trying, t.waiting = slices.DeleteFunc(t.trying, isIt), slices.DeleteFunc(t.waiting, isIt)
		p.beginAttempts(sub.origin)
	}
}

// beginAttempts fills an origin's turns. The caller holds the lock.
func (p *Publisher) beginAttempts(from origin) {
	t := p.turns[from]
	for len(t.trying) < maxAttempts && len(t.waiting) > 0 {
		sub := t.waiting[0]
		t.trying, t.waiting = append(t.trying, sub), t.waiting[1:]
		sub.tried, sub.attemptBegan = nil, time.Now()
		sub.timer = time.AfterFunc(attemptTime, func() { p.endAttempt(sub) })
		p.tasks.Go("probe", func() { p.guess(sub) })
	}
	if len(t.trying) == 0 {
		delete(p.turns, from)
	}
}

// guess sends the first probe of an attempt.
func (p *Publisher) guess(sub *subscriber) {
	p.mu.Lock()
	var seen map[string]time.Time
	if all := p.addresses.byOrigin[sub.origin]; len(all) <= maxGuessed {
		seen = maps.Clone(all)
	}
	p.mu.Unlock()
	ids := slices.SortedFunc(maps.Keys(seen), func(a, b string) int { return seen[b].Compare(seen[a]) })
	var candidates []wire.Minion
	_ = p.store.View(func(state *store.State) { // without a store there is no guess
		for _, id := range ids {
			if key := state.Accepted(id); wire.IsSaltKey(key) {
				candidates = append(candidates, wire.Minion{ID: id, Key: key})
			}
		}
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.try(sub, p.likeliest(sub.origin, candidates))
}

// likeliest returns the first candidate that is neither connected here nor being probed for, or else the first of all: a machine that
// has restarted still seems to be connected. It returns "" if there is none. The caller holds the lock.
func (p *Publisher) likeliest(from origin, candidates []wire.Minion) string {
	t := p.turns[from]
	if len(candidates) == 0 || t == nil {
		return ""
	}
	free := slices.IndexFunc(candidates, func(minion wire.Minion) bool {
		return p.newest(minion) == nil && !slices.ContainsFunc(t.trying, func(sub *subscriber) bool { return slices.Contains(sub.tried, minion.ID) })
	})
	return candidates[max(free, 0)].ID
}

// try has a connection probed for a minion, once in an attempt. The id "" stands for none. The caller holds the lock.
func (p *Publisher) try(sub *subscriber, id string) {
	if sub.waiting == nil || len(sub.tried) >= maxTried || slices.Contains(sub.tried, id) {
		return
	}
	sub.tried = append(sub.tried, id)
	// A signature costs far more than the rest of a job, and few minions demand one. Those ignore the first attempt,
	// which must not keep other connections waiting.
	queue := p.turns[sub.origin]
	signed := p.options.Sign || sub.attempts > 0 || queue != nil && len(queue.waiting) > 0
	p.tasks.Go("probe", func() { p.sendProbe(sub, id, signed) })
}

// endAttempt tries the minions that have signed in meanwhile from any address, and schedules the next attempt.
func (p *Publisher) endAttempt(sub *subscriber) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub.waiting == nil {
		return
	}
	if time.Since(sub.connected) > proofTime {
		p.drop(sub)
		return
	}
	for _, s := range slices.Backward(p.signIns) {
		if len(s.Minion.ID) == sub.origin.idLength && !s.heard.Before(sub.attemptBegan) && p.newest(s.Minion) == nil {
			p.try(sub, s.Minion.ID)
		}
	}
	p.endTurn(sub)
	sub.timer = time.AfterFunc(min(attemptTime<<sub.attempts-attemptTime, lastPause), func() { p.awaitTurn(sub) })
	sub.attempts++
}
