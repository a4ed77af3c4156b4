package publisher

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
)

// In a cluster every member holds subscribers. Each keeps a copy of who is present at the others, so a new leader knows at once.

const (
	presenceMethod wire.Method[position, changes]       = "salt.presence"
	relayMethod    wire.Method[[]relayed, wire.Nothing] = "salt.relay"

	// A member answers a question about presence at a change, or after pollTime. One that has not after pollTimeout counts as
	// having no minions. That is short, since a job that is relayed to a dead member is lost.
	pollTime    = 500 * time.Millisecond
	pollTimeout = 2 * time.Second
	// pollPause lets changes gather, and retryPause follows a failure.
	pollPause  = 20 * time.Millisecond
	retryPause = 200 * time.Millisecond
	// maxRelayed is for how many minions one call relays.
	maxRelayed = 256
	// minorityTime is how long a member is in a minority before it sends its minions elsewhere.
	minorityTime = 15 * time.Second
)

// position is a point in one term's changes of presence.
type position struct{ Term, Change uint64 }

// changes are those after a position, and the position that they lead to.
type changes struct {
	Position position
	Minions  []presence
}

// presence is a minion's newest connection to a member. Since is when that was proved, by the log's time, or 0 if it has none.
type presence struct {
	Minion  wire.Minion
	Address string
	Since   int64
}

// relayed is what the leader has for a minion's connection to another member: jobs, the id of a probe that was answered, or the
// address of a sign-in.
type relayed struct {
	Minion       wire.Minion
	Jobs         []wire.Job
	Proof        string
	SignedInFrom string
}

// member is another member. The publisher's lock guards what changes.
type member struct {
	name      string
	reachable bool
	minions   map[wire.Minion]presence
	queue     []relayed
	wake      chan struct{}
}

// history is this member's changes of presence. The publisher's lock guards it.
type history struct {
	position position
	// last holds the number of each minion's last change.
	last map[wire.Minion]uint64
	// next is closed at the next change.
	next chan struct{}
}

// Join shares presence with the other members, and relays through them. It is called before Serve and before the bus's term begins.
func (p *Publisher) Join(server *bus.Server, cluster *bus.Cluster) {
	p.self = cluster.Self
	p.history = &history{position: position{Term: rand.Uint64()}, last: map[wire.Minion]uint64{}, next: make(chan struct{})}
	bus.Handle(server, presenceMethod, bus.Members|bus.Always, p.changesAfter)
	bus.Handle(server, relayMethod, bus.Members|bus.Always, p.takeRelayed)
	for _, name := range cluster.Names() {
		if name != cluster.Self {
			m := &member{name: name, minions: map[wire.Minion]presence{}, wake: make(chan struct{}, 1)}
			p.members = append(p.members, m)
			p.tasks.Go("presence at "+name, func() { p.followPresence(server, m) })
			p.tasks.Go("relay to "+name, func() { p.relayTo(server, m) })
		}
	}
	inMajority := time.Now()
	p.tasks.Every("subscribers of a minority", time.Second, func() {
		if len(server.Reports()) >= cluster.Majority() {
			inMajority = time.Now()
		} else if time.Since(inMajority) > minorityTime {
			p.dropAll()
		}
	})
}

// note records that a minion's connections have changed. A lone master has no history.
func (h *history) note(minion wire.Minion) {
	if h == nil {
		return
	}
	h.position.Change++
	h.last[minion] = h.position.Change
	close(h.next)
	h.next = make(chan struct{})
}

func (p *Publisher) changesAfter(ctx context.Context, _ bus.Peer, known position) (changes, error) {
	p.mu.Lock()
	current, next := known == p.history.position, p.history.next
	p.mu.Unlock()
	if current {
		select {
		case <-next:
		case <-time.After(pollTime):
		case <-ctx.Done():
			return changes{}, ctx.Err()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	news := changes{Position: p.history.position}
	for minion, change := range p.history.last {
		if known.Term != news.Position.Term || change > known.Change {
			news.Minions = append(news.Minions, p.presenceHere(minion))
		}
	}
	return news, nil
}

// followPresence keeps the copy of who is present at a member, until the term ends.
func (p *Publisher) followPresence(server *bus.Server, m *member) {
	for known := (position{}); ; {
		ctx, cancel := context.WithTimeout(p.tasks.Context(), pollTimeout)
		news, err := bus.Ask(ctx, server, m.name, presenceMethod, known)
		cancel()
		pause := pollPause
		if err != nil {
			news, pause = changes{}, retryPause
		}
		p.apply(m, known, news)
		known = news.Position
		select {
		case <-time.After(pause):
		case <-p.tasks.Context().Done():
			return
		}
	}
}

// apply brings the copy of who is present at a member up to date. The zero changes stand for no answer.
func (p *Publisher) apply(m *member, known position, news changes) {
	p.mu.Lock()
	m.reachable = news.Position != position{}
	if news.Position.Term != known.Term {
		clear(m.minions)
	}
	for _, seen := range news.Minions {
		if seen.Since == 0 {
			delete(m.minions, seen.Minion)
		} else {
			m.minions[seen.Minion] = seen
		}
	}
	p.mu.Unlock()
	for _, seen := range news.Minions {
		if seen.Since != 0 {
			p.jobs.Appeared(seen.Minion)
		}
	}
}

// relay has something passed to the member, in order. The caller holds the publisher's lock.
func (m *member) relay(r relayed) {
	m.queue = append(m.queue, r)
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// relayTo passes on a member's queue until the term ends. It repeats nothing, since the member may have acted on a call that failed.
func (p *Publisher) relayTo(server *bus.Server, m *member) {
	for ctx := p.tasks.Context(); ; {
		select {
		case <-m.wake:
		case <-ctx.Done():
			return
		}
		p.mu.Lock()
		queue := m.queue
		m.queue = nil
		p.mu.Unlock()
		for part := range slices.Chunk(queue, maxRelayed) {
			call, cancel := context.WithTimeout(ctx, pollTimeout)
			if _, err := bus.Ask(call, server, m.name, relayMethod, part); err != nil {
				p.log.Warn("jobs may not have reached the Salt minions of a member", "member", m.name, "cause", err)
			}
			cancel()
		}
	}
}

func (p *Publisher) takeRelayed(_ context.Context, _ bus.Peer, all []relayed) (wire.Nothing, error) {
	for _, r := range all {
		switch {
		case r.Proof != "":
			p.prove(r.Minion, r.Proof)
		case r.SignedInFrom != "":
			p.noteSignIn(signIn{Minion: r.Minion, Address: r.SignedInFrom})
		default:
			p.mu.Lock()
			if sub := p.newest(r.Minion); sub != nil {
				p.enqueue(sub, r.Jobs)
			}
			p.mu.Unlock()
		}
	}
	return wire.Nothing{}, nil
}

// relayToAll tells the other members of something that concerns whichever has the minion's connection.
func (p *Publisher) relayToAll(r relayed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.members {
		if m.reachable {
			m.relay(r)
		}
	}
}
