// Package master wires a master together from the bus, the store, jobs, the reactor, runs and runners.
package master

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/api"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/jobs"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/runners"
)

// tickInterval bounds how much time under a leader can be mistaken, after a crash, for time without one.
const tickInterval = 2 * time.Second

// Options are what a master needs beside its configuration.
type Options struct {
	Log *slog.Logger
	// Ready, if set, is called once the master serves.
	Ready func()
	// Committed and Dispatched, if set, are called after each commit, before its effects, and after each push of jobs.
	// They are the places where a crash tests the design.
	Committed  func(*record.Frame)
	Dispatched func(*wire.Backlog)
}

type master struct {
	*runners.Master
	// ctx ends when the master stops leading.
	ctx       context.Context
	options   Options
	bus       *bus.Server
	observers []store.Observer
	fleet     FleetOptions
	refusals  refusals
	// allowances holds a *rate.Limiter for the events of each minion.
	allowances sync.Map
}

// Run is a master's daemon. It returns when the context ends, or when it can no longer write its log.
func Run(ctx context.Context, cfg *config.Master, options Options) (err error) {
	fleet, err := loadFleetOptions(cfg.Files)
	if err != nil {
		return err
	}
	web, err := api.LoadConfig(cfg)
	if err != nil {
		return err
	}
	host, err := minion.NewHost(cfg.AsMinion(), options.Log)
	if err != nil {
		return err
	}
	// The store comes first: its lock keeps a second master away from the log.
	st, err := store.Open(cfg.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	server, err := bus.Listen(bus.ServerOptions{Dir: cfg.DataDir, Host: strings.Trim(cfg.Interface, "[]"), Port: cfg.Port, Log: options.Log})
	if err != nil {
		return err
	}
	defer server.Close()
	measured := newMetrics(cfg.DataDir)
	stopAPI, err := api.Start(web, api.Process{Log: options.Log, Ready: measured.leading, Metrics: measured.scrape})
	if err != nil {
		return err
	}
	defer stopAPI()
	log, err := server.OpenLog(ctx)
	if err != nil {
		return err
	}
	if err := st.Replay(ctx, log); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m := &master{ctx: ctx, options: options, bus: server, fleet: fleet, refusals: refusals{}}
	m.Master = &runners.Master{
		Config: cfg, Store: st, Jobs: &jobs.Service{Config: cfg, Store: st, Link: link{server, options.Dispatched}},
		Host: host, Fingerprint: server.Fingerprint(), Addresses: server.Addresses, Functions: runners.Tables(),
	}
	host.Send = m.sendOwn
	st.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, &record.Lead{Master: cfg.ID}) })
	for _, wire := range []func() error{
		m.wireJobs, m.wireSubscriptions, m.wireTree, m.wireRuns, m.wireReactor, m.wireCloud, m.wirePython, m.wireWatch, m.wireAPI,
		m.wireConsole,
	} {
		if err := wire(); err != nil {
			return err
		}
	}
	if err := server.Serve(m); err != nil {
		return err
	}
	var chores sync.WaitGroup
	defer chores.Wait()
	defer stop()
	chores.Go(func() { m.every(tickInterval, m.tick) })
	chores.Go((&retention{master: m, log: log}).run)
	if fleet.PresenceEvents {
		chores.Go(m.announcePresence)
	}
	measured.attach(m)
	if options.Ready != nil {
		st.Go(func(tx *store.Tx) { tx.After(options.Ready) })
	}
	return st.Lead(ctx, store.Leader{Observers: m.observers, Committed: options.Committed, Timed: measured.committed})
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

func (l link) Push(minion bus.Peer, backlog *wire.Backlog) error {
	err := l.Server.Push(minion, backlog)
	if l.dispatched != nil {
		l.dispatched(backlog)
	}
	return err
}
