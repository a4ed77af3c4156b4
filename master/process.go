// Package master is the master's process. It runs one term after another, and builds for each the services in the packages below it.
package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/master/cluster"
	"github.com/natronhq/natron/master/metrics"
	"github.com/natronhq/natron/master/salt"
	"github.com/natronhq/natron/master/salt/connlimit"
	"github.com/natronhq/natron/minion/runtime"
)

// Options are what a master needs beside its configuration.
type Options struct {
	Log *slog.Logger
	// Ready, if set, is called once, when the master first serves.
	Ready func()
	// Committed and Dispatched, if set, are called after each commit, before its effects, and after each push of jobs.
	// They are the places where a crash tests the design.
	Committed  func(*record.Frame)
	Dispatched func(*wire.Backlog)
	// Unfenced is for tests; see bus.ServerOptions.
	Unfenced bool
}

// process is what outlives a master's terms. A term ends when a member stops leading, or when the disk is full.
type process struct {
	// runPages is where the console shows runs, or "".
	runPages string
	config   *config.Master
	options  Options
	fleet    FleetOptions
	salt     salt.Options
	// saltPorts is empty without salt_protocol.
	saltPorts salt.Ports
	// cluster is nil for a lone master.
	cluster *bus.Cluster
	metrics *metrics.Registry
	// listen and ready do nothing after their first call. The first opens the ports that outlive a server.
	listen func() error
	ready  func()
	server atomic.Pointer[bus.Server]
	// host is that of the current term, once its services are built.
	host  atomic.Pointer[runtime.Host]
	terms int
}

// Run is a master's daemon. It returns when the context ends, or at an error that waiting does not fix.
func Run(ctx context.Context, cfg *config.Master, options Options) (err error) {
	p := &process{config: cfg, options: options, metrics: metrics.New(cfg.DataDir), ready: func() {}}
	if options.Ready != nil {
		p.ready = sync.OnceFunc(options.Ready)
	}
	if p.fleet, err = loadFleetOptions(cfg.Files); err != nil {
		return err
	}
	if p.salt, err = salt.ReadOptions(cfg); err != nil {
		return err
	}
	if p.salt.Enabled {
		p.saltPorts = salt.NewPorts(p.salt, connlimit.MaxOpenFiles())
		p.metrics.Salt = metrics.NewSalt(p.saltPorts.Ret, p.saltPorts.Publish)
	}
	if p.cluster, err = cluster.Of(cfg); err != nil {
		return err
	}
	web, err := api.LoadConfig(cfg)
	if err != nil {
		return err
	}
	if err := web.CheckModules(); err != nil {
		return err
	}
	p.runPages = web.RunPages()
	var closeDoor, stopAPI func()
	p.listen = sync.OnceValue(func() (err error) {
		if closeDoor, err = p.openDoor(); err != nil {
			return err
		}
		stopAPI, err = api.Start(web, api.Process{Log: options.Log, Ready: p.readiness, Metrics: p.scrape, Host: p.host.Load})
		return err
	})
	defer func() {
		if stopAPI != nil {
			stopAPI()
		}
		if closeDoor != nil {
			closeDoor()
		}
	}()
	for {
		if err = p.awaitDiskSpace(ctx); err == nil {
			err = p.serve(ctx)
		}
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return nil
		} else if ctx.Err() != nil || !lacksSpace(err) && !errors.Is(err, errReopen) {
			return err
		}
		options.Log.Error("the master has stopped writing; nothing that it acknowledged is lost", "cause", err)
		if clock.Sleep(ctx, diskInterval) != nil {
			return nil
		}
	}
}

func (p *process) busOptions() bus.ServerOptions {
	return bus.ServerOptions{
		Dir: p.config.DataDir, Host: strings.Trim(p.config.Interface, "[]"), Port: p.config.Port, Log: p.options.Log,
		Cluster: p.cluster, Proxied: p.salt.Enabled, Unfenced: p.options.Unfenced,
	}
}

// use makes a server the one that readiness looks at, until the result is called.
func (p *process) use(server *bus.Server) (done func()) {
	p.server.Store(server)
	return func() { p.server.Store(nil) }
}

// readiness returns why this master cannot have a write committed now, or nil.
func (p *process) readiness() error {
	server := p.server.Load()
	if server == nil {
		return errors.New("the master is starting or stopping")
	}
	if problem := server.Status().Problem; problem != "" {
		return errors.New(problem)
	}
	return nil
}

// serve opens the store and the bus, and runs one term after another on them.
func (p *process) serve(ctx context.Context) (err error) {
	if err := p.cluster.CheckFolder(p.config.DataDir); err != nil {
		return err
	}
	// The store comes first: its lock keeps a second master away from the log.
	st, err := p.openStore(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	server, err := bus.Listen(p.busOptions())
	if err != nil {
		return err
	}
	defer server.Close()
	defer p.use(server)()
	if err := p.listen(); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go p.monitorDisk(ctx, server, stop)
	log, err := server.OpenLog(ctx)
	for err == nil && ctx.Err() == nil {
		var next *store.Store
		st.Attach(log)
		stopMonitor := p.monitorStore(st, stop)
		next, err = p.runTerm(ctx, server, st, log)
		stopMonitor()
		if damage := st.Failure(); damage != nil {
			st = cmp.Or(next, st)
			return fmt.Errorf("%w; %w", damage, errReopen)
		}
		st = cmp.Or(next, st)
		if errors.Is(err, bus.ErrUnavailable) && ctx.Err() == nil {
			p.options.Log.Warn("this member has stopped leading", "cause", err)
			_ = server.StepDown() // it fails if another leads already
			err = clock.Sleep(ctx, 100*time.Millisecond)
		}
		if next == nil && err == nil && ctx.Err() == nil {
			next, err = st.Reopen()
			st = cmp.Or(next, st)
		}
	}
	if cause := cmp.Or(context.Cause(ctx), server.Broken()); lacksSpace(cause) || errors.Is(cause, bus.ErrLogDisabled) {
		return errors.Join(cause, err)
	}
	return cmp.Or(err, context.Cause(ctx))
}

// scrape returns the metrics. The client is the HTTP API's.
func (p *process) scrape(ctx context.Context, c *bus.Client) ([]byte, error) {
	return p.metrics.Scrape(ctx, func() (value.Box, error) { return bus.Call(ctx, c, wire.RuleStatus, wire.Nothing{}) })
}
