package master

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/master/credentials"
	"github.com/natronhq/natron/master/metrics"
	"github.com/natronhq/natron/master/rpc"
	"github.com/natronhq/natron/minion"
)

// tickInterval bounds how much time under a leader can be mistaken, after a crash, for time without one.
const tickInterval = 2 * time.Second

// joinTimeout bounds how long the end of a term waits for its goroutines. One may be in a call that cannot be interrupted.
const joinTimeout = 3 * time.Second

// term is one fold's life: it follows the log until this member is elected, and then writes it. What is proposed
// before that waits.
type term struct {
	// ctx ends with the term, and tasks are the goroutines that must then end.
	ctx    context.Context
	tasks  *tasks.Group
	config *config.Master
	// cluster is nil for a lone master.
	cluster  *bus.Cluster
	bus      *bus.Server
	busLog   *bus.Log
	store    *store.Store
	services *services
	log      *slog.Logger
	// ready tells the process that the master serves.
	ready func()
	// goal is the first end of the log that this term was told of. A member is behind until its replica has reached it.
	goal uint64
	// tookOver is set once this term has committed its first record as leader.
	tookOver atomic.Bool
}

// runTerm returns when the context ends or this member stops leading. If it had to take another member's checkpoint, it
// returns the store that replaces the one it was given.
func (p *process) runTerm(ctx context.Context, server *bus.Server, st *store.Store, log *bus.Log) (*store.Store, error) {
	host, err := minion.NewHost(p.config.AsMinion(), p.options.Log)
	if err != nil {
		return nil, err
	}
	defer host.Python.Reload(nil) // that ends its processes
	p.terms++
	if p.cluster == nil {
		if err := st.Replay(ctx, nil); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(ctx)
	t := &term{
		ctx: ctx, tasks: tasks.NewGroup(ctx), config: p.config, cluster: p.cluster, bus: server, busLog: log, store: st,
		log: p.options.Log, ready: p.ready,
	}
	defer t.join()
	defer stop()
	st.Go(t.takeOver)
	if t.services, err = p.newServices(t, host); err != nil {
		return nil, err
	}
	t.tasks.Go("Vault's token", func() { host.Vault.Renew(ctx, t.log) })
	p.host.Store(host)
	defer p.host.Store(nil)
	rpc.Register(server, &t.services.Services)
	gate := rpc.Gate{Keys: t.services.Keys, Store: st, Reporter: t.report}
	if p.cluster == nil {
		t.services.refresh.Await()
		server.Serve(ctx, gate, bus.Leading)
		return nil, p.lead(t)
	}
	t.tasks.Every("leader clock", time.Second, t.followLeaderClock)
	server.Serve(ctx, gate, bus.Behind)
	leaderCtx, next, err := t.followLeader()
	if leaderCtx == nil {
		return next, err
	}
	defer context.AfterFunc(leaderCtx, stop)()
	t.services.refresh.Await()
	p.options.Log.Warn("this member leads the cluster", "member", p.cluster.Self, "seq", st.Latest())
	server.Advance(bus.Leading)
	if err := p.lead(t); err != nil || leaderCtx.Err() == nil {
		return nil, err
	}
	return nil, bus.ErrDeposed
}

// join waits for the goroutines of a term that has ended, so that none of them meets the next term or a closed store.
func (t *term) join() {
	if running := t.tasks.Wait(joinTimeout); len(running) > 0 {
		t.log.Warn("some of the master's work has not stopped, and is no longer waited for", "work", strings.Join(running, ", "))
	}
}

// takeOver is a leader's first proposal.
func (t *term) takeOver(tx *store.Tx) {
	restored := tx.Restored != 0 && tx.Restored == tx.Seq
	t.store.TakeOver(tx, t.config.ID)
	if restored {
		t.pauseRestored(tx)
	}
}

// lead writes the log until the term ends, or it no longer can.
func (p *process) lead(t *term) error {
	s := t.services
	if err := s.takeover.Read(); err != nil {
		return err
	}
	t.store.Go(s.Pillars.CompileImported(t.tasks, t.log))
	t.tasks.Every("tick", tickInterval, t.tick)
	t.tasks.Every("expired credentials", credentials.ExpiryInterval, func() { t.store.Go(s.Credentials.RemoveExpired) })
	s.retention.Start()
	if p.fleet.PresenceEvents {
		s.Keys.AnnouncePresence(p.fleet.LoopInterval, s.jobs.Connected)
	}
	gauges := &metrics.Leader{Store: t.store, Jobs: s.jobs, Events: s.Events, Connections: s.Connections, MaxStorage: int64(p.fleet.MaxStorage)}
	t.store.Go(func(tx *store.Tx) {
		tx.After(func() { p.metrics.Attach(t.ctx, gauges) })
		tx.After(t.ready)
	})
	return t.store.Lead(t.ctx, store.Leader{
		Observers: s.observers, Committed: p.options.Committed, Timed: p.metrics.Committed,
		Failed: func(err error) { t.log.Error("a piece of the master's work failed", "cause", err) },
	})
}

// tick records that there is a leader, while the deadline of some job depends on it.
func (t *term) tick() {
	t.store.Go(func(tx *store.Tx) {
		if tx.Now-tx.Time > tickInterval.Microseconds()/2 && jobs.Waiting(tx) {
			tx.Append(record.Cause{}, &record.Tick{})
		}
	})
}
