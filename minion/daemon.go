package minion

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/beacons"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
)

// DaemonOptions say what a minion's daemon starts by itself.
type DaemonOptions struct {
	LoopInterval  time.Duration `arg:"loop_interval" default:"1" doc:"Time between the looks of a beacon that has no interval."`
	Engines       any           `arg:"engines" doc:"Engines to run: reactor, or those of _engines."`
	StartupStates string        `arg:"startup_states" doc:"What to apply at each start: highstate, sls or top."`
	SLSList       fn.Names      `arg:"sls_list" doc:"With startup_states sls, the SLS files."`
	TopFile       string        `arg:"top_file" doc:"With startup_states top, the top file."`
}

// startup returns the call that startup_states asks for, if any.
func (o DaemonOptions) startup() (wire.Call, error) {
	switch {
	case o.StartupStates == "":
		return wire.Call{}, nil
	case o.StartupStates == "highstate":
		return wire.CallOf("state.highstate", fn.Call().With("queue", true)), nil
	case o.StartupStates == "sls" && len(o.SLSList) > 0:
		return wire.CallOf("state.sls", fn.Call(value.Strings(o.SLSList)).With("queue", true)), nil
	case o.StartupStates == "top" && o.TopFile != "":
		return wire.CallOf("state.top", fn.Call(o.TopFile).With("queue", true)), nil
	}
	return wire.Call{}, errors.New("want highstate, sls with an sls_list, or top with a top_file")
}

// daemon runs jobs, and what a minion starts by itself: beacons, the schedule, engines and startup states. It is
// Host.Jobs.
type daemon struct {
	*runner
	rosters   map[string]*runtime.EntrySet
	scheduler *scheduler
	engines   []Engine
	// reactor is nil unless that engine is configured.
	reactor    *localReactor
	bus        localBus
	startup    wire.Call
	background sync.WaitGroup
	// connected is nil for a minion without a master.
	connected func() []string

	// applying is held while the rosters and pillar are put in force.
	applying sync.Mutex
	beacons  beacons.Set
	// pillar is the last one that compiled, and seen the last one that was looked at.
	pillar, seen *value.Dict
	// faults are those of the schedule that have been logged.
	faults []error
}

func newDaemon(jobs *runner) (*daemon, error) {
	host, cfg := jobs.host, jobs.host.Config
	options, err := config.Section[DaemonOptions](cfg.Files)
	if err != nil {
		return nil, err
	}
	d := &daemon{runner: jobs, rosters: map[string]*runtime.EntrySet{}}
	if d.startup, err = options.startup(); err != nil {
		return nil, cfg.Errorf("startup_states", "startup_states is %q, %w", options.StartupStates, err)
	}
	if d.engines, err = ReadEngines(cfg.Files); err != nil {
		return nil, err
	}
	if d.reactor, err = newLocalReactor(jobs, d.engines); err != nil {
		return nil, err
	}
	if d.scheduler, err = newScheduler(jobs.stopping, jobs.db, host.Log, jobs.runOwn); err != nil {
		return nil, err
	}
	for _, option := range []string{"beacons", "schedule"} {
		if d.rosters[option], err = runtime.OpenEntrySet(cfg, option); err != nil {
			host.Log.Error("not all of the "+option+" can be read", "cause", err)
		}
	}
	d.beacons.Host = beacons.Host{
		ID: cfg.ID, Log: host.Log, Interval: max(options.LoopInterval, 10*time.Millisecond), Send: d.sendBeacon,
		Functions: func() beacons.Functions { return d.home().Env("", "") },
	}
	d.beacons.StateLock, d.beacons.InStateRun = states.RunLock(host.Env("", ""))
	jobs.settle = d.followPillar
	return d, nil
}

// begin starts what needs no master.
func (d *daemon) begin() {
	d.ReloadEntries()
	if d.reactor != nil {
		d.background.Go(func() { d.reactor.run(d.stopping) })
	}
}

// joined is called once the minion has its pillar for the first time.
func (d *daemon) joined() {
	for _, engine := range d.engines {
		if engine.Module != "reactor" {
			go d.keepEngine(d.stopping, engine)
		}
	}
	if d.startup.Fun == "" {
		return
	}
	for _, job := range d.Running() {
		if job.Own != nil && job.User == startupUser { // the last start's run goes on, as after a reboot that it asked for
			return
		}
	}
	go d.runOwn(wire.Job{JID: ownJID(), Call: d.startup, User: startupUser, Own: &wire.Own{}})
}

const startupUser = "startup_states"

// alone does for a minion without a master what a connection does for the others.
func (d *daemon) alone(ctx context.Context) {
	if err := d.home().Env("", "").RefreshPillar(ctx); err != nil && ctx.Err() == nil {
		d.host.Log.Error("cannot compile the pillar", "cause", err)
	}
	d.followPillar()
	d.joined()
	due := make(chan struct{}, 1)
	signal(due)
	modules.KeepMine(ctx, d.host, due)
}

// wait returns once what was stopped has ended, or after a time: a beacon may hang on a dead mount.
func (d *daemon) wait(limit time.Duration) {
	ended := make(chan struct{})
	go func() {
		d.applying.Lock() // no beacon starts from here on
		d.scheduler.apply(nil, false)
		d.applying.Unlock()
		d.beacons.Wait()
		d.background.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(limit):
	}
}

// followPillar puts the beacons and schedule of a refreshed pillar in force. One that does not compile changes nothing.
func (d *daemon) followPillar() {
	held := d.home().Held.Peek()
	d.applying.Lock()
	dropped := held == nil && d.seen != nil
	d.applying.Unlock()
	if dropped { // a change of grains has a minion's own pillar compiled when it is next read
		d.home().Env("", "").Pillar(d.stopping)
	}
	d.applying.Lock()
	defer d.applying.Unlock()
	held = d.home().Held.Peek()
	if held != nil && held != d.seen {
		d.seen = held
		if !held.Has(pillar.ErrorsKey) {
			d.pillar = held
			d.apply()
		}
	}
}

func (d *daemon) ReloadEntries() {
	d.applying.Lock()
	defer d.applying.Unlock()
	d.apply()
}

func (d *daemon) apply() {
	if d.stopping.Err() != nil {
		return
	}
	for option := range d.rosters {
		if written := d.pillar.Get(option); value.Truth(written) && d.pillar.Dict(option) == nil {
			d.host.Log.Error("the pillar's " + option + " is a " + value.TypeName(written) + ", want a map by name")
		}
	}
	_ = panics.Contain(func() { d.beacons.Apply(d.stopping, d.rosters["beacons"].Entries(d.pillar)) })
	_ = panics.Contain(d.applySchedule)
}

func (d *daemon) applySchedule() {
	jobs, faults := schedule.Read(d.rosters["schedule"].Entries(d.pillar), d.host.Whens(d.pillar))
	for _, fault := range faults {
		if !slices.ContainsFunc(d.faults, func(known error) bool { return known.Error() == fault.Error() }) {
			d.host.Log.Error("a scheduled job does not run", "cause", fault)
		}
	}
	d.faults = faults
	d.scheduler.apply(jobs, d.pillar != nil)
}

func (d *daemon) EntrySet(option string) (*runtime.EntrySet, *value.Dict) {
	d.followPillar()
	d.applying.Lock()
	defer d.applying.Unlock()
	return d.rosters[option], d.pillar
}

// Connected implements modules.Connections.
func (d *daemon) Connected() []string {
	if d.connected == nil {
		return nil
	}
	return d.connected()
}

func (d *daemon) RunScheduled(job *schedule.Job) error { return d.scheduler.startNow(job) }

func (d *daemon) NextRun(name string) time.Time { return d.scheduler.next(name) }

func (d *daemon) FireLocal(jid, tag string, data any) error {
	d.bus.add(tag, data)
	if d.reactor == nil {
		return nil
	}
	return d.reactor.fire(jid, tag, data)
}

func (d *daemon) sendBeacon(tag string, data *value.Dict) error {
	item := wire.Item{Event: &wire.Event{Tag: tag, Data: value.Box{V: data}, Flat: true}}
	if err := checkItem(d.host.Config.ID, item); err != nil {
		return err
	}
	if err := d.FireLocal("", tag, data); d.host.Send == nil {
		return err
	} else if err != nil {
		return errors.Join(err, d.outbox.Share(outbox.Any, item, nil))
	}
	return d.outbox.Share(outbox.Any, item, nil)
}
