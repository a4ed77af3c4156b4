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
	"github.com/natronhq/natron/minion/states"
)

// WatchOptions say what a minion's daemon does unasked.
type WatchOptions struct {
	LoopInterval  time.Duration `arg:"loop_interval" default:"1" doc:"Time between the looks of a beacon that has no interval."`
	Engines       any           `arg:"engines" doc:"Engines to run: reactor, or those of _engines."`
	StartupStates string        `arg:"startup_states" doc:"What to apply at each start: highstate, sls or top."`
	SLSList       fn.Names      `arg:"sls_list" doc:"With startup_states sls, the SLS files."`
	TopFile       string        `arg:"top_file" doc:"With startup_states top, the top file."`
}

// startup returns the call that startup_states asks for, if any.
func (o WatchOptions) startup() (wire.Call, error) {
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

// watcher is what a daemon does of its own accord: beacons, the schedule, engines and startup states. It is the
// daemon's Host.Jobs.
type watcher struct {
	*runner
	rosters   map[string]*modules.EntrySet
	scheduler *scheduler
	engines   []Engine
	// reactor is nil unless that engine is configured.
	reactor *localReactor
	bus     localBus
	startup wire.Call
	chores  sync.WaitGroup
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

func newWatcher(jobs *runner) (*watcher, error) {
	host, cfg := jobs.host, jobs.host.Config
	options, err := config.Section[WatchOptions](cfg.Files)
	if err != nil {
		return nil, err
	}
	w := &watcher{runner: jobs, rosters: map[string]*modules.EntrySet{}}
	if w.startup, err = options.startup(); err != nil {
		return nil, cfg.Errorf("startup_states", "startup_states is %q, %w", options.StartupStates, err)
	}
	if w.engines, err = ReadEngines(cfg.Files); err != nil {
		return nil, err
	}
	if w.reactor, err = newLocalReactor(jobs, w.engines); err != nil {
		return nil, err
	}
	if w.scheduler, err = newScheduler(jobs.stopping, jobs.ledger, host.Log, jobs.runOwn); err != nil {
		return nil, err
	}
	for _, option := range []string{"beacons", "schedule"} {
		if w.rosters[option], err = modules.OpenEntrySet(cfg, option); err != nil {
			host.Log.Error("not all of the "+option+" can be read", "cause", err)
		}
	}
	w.beacons.Host = beacons.Host{
		ID: cfg.ID, Log: host.Log, Interval: max(options.LoopInterval, 10*time.Millisecond), Send: w.sendBeacon,
		Functions: func() beacons.Functions { return w.home().Env("", "") },
	}
	w.beacons.StateLock, w.beacons.InStateRun = states.RunLock(host.Env("", ""))
	jobs.settle = w.followPillar
	return w, nil
}

// begin starts what needs no master.
func (w *watcher) begin() {
	w.ReloadEntries()
	if w.reactor != nil {
		w.chores.Go(func() { w.reactor.run(w.stopping) })
	}
}

// joined is called once the minion has its pillar for the first time.
func (w *watcher) joined() {
	for _, engine := range w.engines {
		if engine.Module != "reactor" {
			go w.keepEngine(w.stopping, engine)
		}
	}
	if w.startup.Fun == "" {
		return
	}
	for _, job := range w.Running() {
		if job.Own != nil && job.User == startupUser { // the last start's run goes on, as after a reboot that it asked for
			return
		}
	}
	go w.runOwn(wire.Job{JID: ownJID(), Call: w.startup, User: startupUser, Own: &wire.Own{}})
}

const startupUser = "startup_states"

// alone does for a minion without a master what a connection does for the others.
func (w *watcher) alone(ctx context.Context) {
	if err := w.home().Env("", "").RefreshPillar(ctx); err != nil && ctx.Err() == nil {
		w.host.Log.Error("cannot compile the pillar", "cause", err)
	}
	w.followPillar()
	w.joined()
	due := make(chan struct{}, 1)
	signal(due)
	modules.KeepMine(ctx, w.host, due)
}

// wait returns once what was stopped has ended, or after a time: a beacon may hang on a dead mount.
func (w *watcher) wait(limit time.Duration) {
	ended := make(chan struct{})
	go func() {
		w.applying.Lock() // no beacon starts from here on
		w.scheduler.apply(nil, false)
		w.applying.Unlock()
		w.beacons.Wait()
		w.chores.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(limit):
	}
}

// followPillar puts the beacons and schedule of a refreshed pillar in force. One that does not compile changes nothing.
func (w *watcher) followPillar() {
	held := w.home().Held.Peek()
	w.applying.Lock()
	dropped := held == nil && w.seen != nil
	w.applying.Unlock()
	if dropped { // a change of grains has a minion's own pillar compiled when it is next read
		w.home().Env("", "").Pillar(w.stopping)
	}
	w.applying.Lock()
	defer w.applying.Unlock()
	if held = w.home().Held.Peek(); held != nil && held != w.seen {
		if w.seen = held; !held.Has(pillar.ErrorsKey) {
			w.pillar = held
			w.apply()
		}
	}
}

func (w *watcher) ReloadEntries() {
	w.applying.Lock()
	defer w.applying.Unlock()
	w.apply()
}

func (w *watcher) apply() {
	if w.stopping.Err() != nil {
		return
	}
	for option := range w.rosters {
		if written := w.pillar.Get(option); value.Truth(written) && w.pillar.Dict(option) == nil {
			w.host.Log.Error("the pillar's " + option + " is a " + value.TypeName(written) + ", want a map by name")
		}
	}
	_ = panics.Contain(func() { w.beacons.Apply(w.stopping, w.rosters["beacons"].Entries(w.pillar)) })
	_ = panics.Contain(w.applySchedule)
}

func (w *watcher) applySchedule() {
	jobs, faults := schedule.Read(w.rosters["schedule"].Entries(w.pillar), w.host.Whens(w.pillar))
	for _, fault := range faults {
		if !slices.ContainsFunc(w.faults, func(known error) bool { return known.Error() == fault.Error() }) {
			w.host.Log.Error("a scheduled job does not run", "cause", fault)
		}
	}
	w.faults = faults
	w.scheduler.apply(jobs, w.pillar != nil)
}

func (w *watcher) EntrySet(option string) (*modules.EntrySet, *value.Dict) {
	w.followPillar()
	w.applying.Lock()
	defer w.applying.Unlock()
	return w.rosters[option], w.pillar
}

// Connected implements modules.Connections.
func (w *watcher) Connected() []string {
	if w.connected == nil {
		return nil
	}
	return w.connected()
}

func (w *watcher) RunScheduled(job *schedule.Job) error { return w.scheduler.startNow(job) }

func (w *watcher) NextRun(name string) time.Time { return w.scheduler.next(name) }

func (w *watcher) FireLocal(jid, tag string, data any) error {
	if w.bus.add(tag, data); w.reactor == nil {
		return nil
	}
	return w.reactor.fire(jid, tag, data)
}

func (w *watcher) sendBeacon(tag string, data *value.Dict) error {
	item := wire.Item{Event: &wire.Event{Tag: tag, Data: value.Box{V: data}, Flat: true}}
	if err := checkItem(w.host.Config.ID, item); err != nil {
		return err
	}
	if err := w.FireLocal("", tag, data); w.host.Send == nil {
		return err
	} else if err != nil {
		return errors.Join(err, w.outbox.Share(outbox.Any, item, nil))
	}
	return w.outbox.Share(outbox.Any, item, nil)
}
