//go:build integration && linux

package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var loadFactor = flag.Int("load", 1, "what the load of about nine requests a second is multiplied by")

// load keeps a site busy, follows its log, and notes what happens.
type load struct {
	*site
	stop    context.CancelFunc
	senders sync.WaitGroup

	mu   sync.Mutex
	seen history
	// heard holds when the subscriber was told of each event. The time in an event is that of a clock which faults move.
	heard  []time.Time
	faults []span
	// audited is how many of the events have been read again from each master.
	audited map[*host]int
	// revivals are the moments at which a fault gave the site a majority again.
	revivals []time.Time
}

// newLoad follows the log until the context ends, and sends work until stop is called.
func newLoad(ctx context.Context, s *site) *load {
	l := &load{site: s, seen: history{asked: map[string]bool{}}, audited: map[*host]int{}}
	go l.follow(ctx)
	following := ctx
	ctx, l.stop = context.WithCancel(ctx)
	for _, h := range s.masters {
		go l.audit(following, ctx, h)
	}
	repeat := func(pause time.Duration, f func()) {
		pause /= time.Duration(*loadFactor)
		l.senders.Go(func() {
			for clock.Sleep(ctx, pause/2+rand.N(pause)) == nil {
				f()
			}
		})
	}
	for _, h := range s.minions {
		repeat(time.Second, func() { _ = l.minionEvent(ctx, h) }) // it fails while the minion is down
	}
	for i := range s.masters {
		c := &commander{load: l, at: i, next: wire.Number{Epoch: rand.Uint64(), Counter: 1}}
		repeat(time.Duration(len(s.masters))*400*time.Millisecond, func() { c.events(ctx) })
	}
	c := &commander{load: l}
	repeat(4*time.Second, func() { c.order(ctx) })
	return l
}

// newWork notes a piece of work before it is asked for, and returns its id.
func (l *load) newWork(kind string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := fmt.Sprint(kind, "-", len(l.seen.asked))
	l.seen.asked[id] = false
	return id
}

func (l *load) newEvent() (id, tag string) {
	kind := plainWork
	if n := rand.N(20); n == 0 {
		kind = runWork
	} else if n < 4 {
		kind = hastyWork
	}
	id = l.newWork(kind)
	return id, "chaos/" + l.minions[rand.N(len(l.minions))].name + "/" + id
}

func (l *load) acknowledged(ids ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		l.seen.asked[id] = true
	}
}

func (l *load) minionEvent(ctx context.Context, h *host) error {
	id, tag := l.newEvent()
	err := l.sendFrom(ctx, h, tag)
	if err == nil {
		l.acknowledged(id)
	}
	return err
}

// commander is a command that numbers its requests, and repeats each on one master after another until it is answered.
type commander struct {
	*load
	at   int
	next wire.Number
}

func insist[Request, Reply any](ctx context.Context, c *commander, method wire.Method[Request, Reply], request Request) (Reply, error) {
	for {
		reply, err := ask(c.site, c.masters[c.at], method, request)
		if err == nil || clock.Sleep(ctx, 50*time.Millisecond) != nil {
			return reply, err
		}
		c.at = (c.at + 1) % len(c.masters)
	}
}

func (c *commander) events(ctx context.Context) {
	batch, ids := wire.Batch{First: c.next}, []string{}
	for range 1 + rand.N(3) {
		id, tag := c.newEvent()
		batch.Items, ids = append(batch.Items, wire.Item{Event: &wire.Event{Tag: tag, Data: value.Box{V: value.NewDict()}}}), append(ids, id)
		c.next.Counter++
	}
	if _, err := insist(ctx, c, wire.Send, batch); err == nil {
		c.acknowledged(ids...)
	}
	c.at = rand.N(len(c.masters))
}

func (c *commander) order(ctx context.Context) {
	id := c.newWork(orderedWork)
	if _, err := c.submit(ctx, orchestration("run", "label", "fx:"+id)); err == nil {
		c.acknowledged(id)
	}
}

func orchestration(mods string, pillar ...any) wire.Spec {
	return wire.Spec{Kind: wire.Runner, Call: wire.CallOf("state.orch", fn.Args{Keywords: value.NewDict("mods", mods, "pillar", value.NewDict(pillar...))})}
}

func (c *commander) submit(ctx context.Context, spec wire.Spec) (jid string, err error) {
	spec.User = "root"
	started, err := insist(ctx, c, wire.Submit, wire.Order{Number: wire.Number{Epoch: rand.Uint64(), Counter: 1}, Spec: spec})
	return started.JID, err
}

// await returns the verdict of a job that has one target.
func (c *commander) await(ctx context.Context, jid string) (wire.Return, error) {
	for {
		verdicts, err := insist(ctx, c, wire.Await, wire.Progress{JID: jid})
		if err != nil {
			return wire.Return{}, err
		} else if len(verdicts.Returns) > 0 {
			return verdicts.Returns[0], nil
		}
	}
}

// follow is a subscriber that moves from master to master.
func (l *load) follow(ctx context.Context) {
	c, cursor := &commander{load: l}, wire.Cursor{NoWait: true}
	for clock.Sleep(ctx, 100*time.Millisecond) == nil {
		c.at = rand.N(len(l.masters))
		if page, err := insist(ctx, c, wire.Follow, cursor); err == nil && !page.Gap { // a member with a damaged log has gaps
			cursor.After = page.After
			l.mu.Lock()
			l.seen.log = append(l.seen.log, page.Events...)
			l.heard = append(l.heard, slices.Repeat([]time.Time{time.Now()}, len(page.Events))...)
			l.mu.Unlock()
		}
	}
}

// audit reads again from one master's own copy of the log what the subscriber was told. While the load lasts it keeps
// some way behind, so that a failover has had the time to take back what it should not.
func (l *load) audit(ctx, loaded context.Context, h *host) {
	const delay = 20 * time.Second
	for cursor, done := (wire.Cursor{NoWait: true}), 0; clock.Sleep(ctx, 200*time.Millisecond) == nil; {
		l.mu.Lock()
		told, heard := l.seen.log[done:], l.heard[done:]
		l.audited[h] = done
		l.mu.Unlock()
		if len(told) == 0 || loaded.Err() == nil && time.Since(heard[0]) < delay {
			continue
		}
		damaged := h.damaged.Load()
		page, err := ask(l.site, h, wire.Follow, cursor)
		if err != nil || page.Gap && (damaged || h.damaged.Load()) {
			continue
		}
		if loaded.Err() == nil {
			told = told[:sort.Search(len(told), func(i int) bool { return time.Since(heard[i]) < delay/2 })]
		}
		count, difference := compare(told, page)
		if difference != "" {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.seen.forks = append(l.seen.forks, fmt.Sprintf("the log of %s has forked: %s", h.name, difference))
			return
		}
		if done += count; count > 0 {
			cursor.After = told[count-1].Seq
		}
	}
}

// auditsDone returns an error unless each master's log has been found to hold all that the subscriber was told.
func (l *load) auditsDone() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, h := range l.masters {
		if l.audited[h] < len(l.seen.log) {
			return fmt.Errorf("%s has shown %d of the %d events: %q", h.name, l.audited[h], len(l.seen.log), l.seen.forks)
		}
	}
	return nil
}

// history returns what has been seen so far.
func (l *load) history() history {
	l.mu.Lock()
	h := history{asked: maps.Clone(l.seen.asked), log: l.seen.log}
	l.mu.Unlock()
	for _, minion := range l.minions {
		for _, line := range minion.lines("effects") {
			h.effects = append(h.effects, effect{minion.name, strings.TrimPrefix(line[0], "fx:"), strings.Join(line[1:], " ")})
		}
		for _, line := range minion.lines("deliveries") {
			h.deliveries = append(h.deliveries, delivery{minion.name, line[0]})
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	h.outages, h.forks = slices.Clone(l.seen.outages), l.seen.forks
	return h
}

// save leaves the log where the daemons' own are.
func (l *load) save() error {
	var text []byte
	for _, event := range l.history().log {
		text = append(value.JSON{Compact: true}.Append(text, event.Document()), '\n')
	}
	return os.WriteFile(l.masters[0].file("events"), text, 0o600)
}
