// Package master wires a master together from the bus, the store, jobs, the reactor, runs and runners.
package master

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/runners"
)

// tickInterval bounds how much time under a leader can be mistaken, after a crash, for time without one.
const tickInterval = 2 * time.Second

// master is one term: a fold that follows the log until it is elected, and then writes it. What the wire functions
// propose waits until then.
type master struct {
	*runners.Master
	*process
	// ctx ends with the term.
	ctx       context.Context
	bus       *bus.Server
	log       *bus.Log
	observers []store.Observer
	refusals  refusals
	// revoked is the last deletion of a key that its own minion asked for. It belongs to the writer's loop.
	revoked *record.Key
	// allowances holds a *rate.Limiter for the events of each minion.
	allowances sync.Map
	refreshing sync.Mutex
	// goal is the first end of the log that this term was told of. A member is behind until its replica has reached it.
	goal uint64
	// tookOver is set once this term has committed its first record as leader.
	tookOver atomic.Bool
	// scheduleTimers holds the timer of each scheduled job. It belongs to the writer's loop.
	scheduleTimers map[string]*time.Timer
}

// term returns when the context ends or this member stops leading. If it had to take another member's checkpoint, it
// returns the store that replaces the one it was given.
func (p *process) term(ctx context.Context, server *bus.Server, st *store.Store, log *bus.Log) (*store.Store, error) {
	host, err := minion.NewHost(p.config.AsMinion(), p.options.Log)
	if err != nil {
		return nil, err
	}
	defer host.Python.Reload(nil) // that ends its processes
	if p.terms++; p.cluster == nil {
		if err := st.Replay(ctx, nil); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := &master{process: p, ctx: ctx, bus: server, log: log, refusals: refusals{}}
	m.Master = &runners.Master{
		Config: p.config, Store: st, Jobs: &jobs.Service{Config: p.config, Store: st, Link: link{server, p.options.Dispatched}},
		Host: host, Fingerprint: server.Fingerprint(), Addresses: server.Addresses, Functions: runners.Tables(), Refreshed: m.refreshed,
	}
	host.Send = m.sendOwn
	st.Go(m.takeOver)
	for _, wire := range []func() error{
		m.wireJobs, m.wireSubscriptions, m.wireTree, m.wireRuns, m.wireReactor, m.wireCloud, m.wirePython, m.wireWatch, m.wireAPI,
		m.wireConsole, m.wireUpkeep, m.wireClock,
	} {
		if err := wire(); err != nil {
			return nil, err
		}
	}
	if p.cluster == nil {
		m.awaitRefresh()
		server.Serve(ctx, m, bus.Leading)
		return nil, m.lead(stop)
	}
	server.Serve(ctx, m, bus.Behind)
	office, next, err := m.followLeader()
	if office == nil {
		return next, err
	}
	defer context.AfterFunc(office, stop)()
	m.awaitRefresh()
	p.options.Log.Warn("this member leads the cluster", "member", p.cluster.Self, "seq", st.Latest())
	server.Advance(bus.Leading)
	if err := m.lead(stop); err != nil || office.Err() == nil {
		return nil, err
	}
	return nil, bus.ErrDeposed
}

// takeOver is a leader's first proposal.
func (m *master) takeOver(tx *store.Tx) {
	restored := tx.Restored != 0 && tx.Restored == tx.Seq
	m.Store.TakeOver(tx, m.Config.ID)
	if restored {
		m.holdRestored(tx)
	}
}

// lead writes the log, and ends the term when it no longer can.
func (m *master) lead(stop context.CancelFunc) error {
	var chores sync.WaitGroup
	defer chores.Wait()
	defer stop()
	chores.Go(func() { m.every(tickInterval, m.tick) })
	chores.Go((&retention{master: m}).run)
	if m.fleet.PresenceEvents {
		chores.Go(m.announcePresence)
	}
	m.metrics.attach(m)
	m.Store.Go(func(tx *store.Tx) { tx.After(m.ready) })
	return m.Store.Lead(m.ctx, store.Leader{
		Observers: m.observers, Committed: m.options.Committed, Timed: m.metrics.committed,
		Failed: func(err error) { m.options.Log.Error("a piece of the master's work failed", "cause", err) },
	})
}

// every calls f at intervals, for as long as the master leads.
func (m *master) every(interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
			f()
		}
	}
}

// tick records that there is a leader, while the deadline of some job depends on it.
func (m *master) tick() {
	m.Store.Go(func(tx *store.Tx) {
		if tx.Now-tx.Time > tickInterval.Microseconds()/2 && jobs.Waiting(tx) {
			tx.Append(record.Cause{}, &record.Tick{})
		}
	})
}

// link is the bus as jobs use it.
type link struct {
	*bus.Server
	dispatched func(*wire.Backlog)
}

func (l link) Connected(minion wire.Minion) bool {
	return l.Server.Connected(bus.Peer{Minion: minion.ID, Key: minion.Key})
}

func (l link) Push(minion wire.Minion, backlog *wire.Backlog) error {
	err := l.Server.Push(bus.Peer{Minion: minion.ID, Key: minion.Key}, backlog)
	if l.dispatched != nil {
		l.dispatched(backlog)
	}
	return err
}
