package master

import (
	"context"
	"maps"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

func addMasterFunctions(host *modules.Host) {
	host.Functions = maps.Clone(host.Functions)
	maps.Copy(host.Functions, fn.NewTable(runners.MasterFunctions))
}

func (m *master) wireRuns() error {
	m.Host.Runner = m.CallFrom
	addMasterFunctions(m.Host)
	local := &localJobs{dispatcher: m.dispatcher(), ctx: m.ctx, running: map[string]context.CancelFunc{}, pillars: map[string]*runEnv{}}
	local.slots = newLocalSlots(m.Config)
	runs := &orchestrate.Driver{Store: m.Store, Jobs: local, NoMatch: jobs.ErrNoMatch, MasterID: m.Config.ID, Timeout: m.Config.Timeout}
	m.observers = append(m.observers, local.observe, local.reloadPillar, runs.Observe)

	bus.Handle(m.bus, wire.ListRuns, bus.Commands, func(_ context.Context, _ bus.Peer, filter wire.RunFilter) (views []wire.RunView, err error) {
		err = m.Store.View(func(s *store.State) { views = orchestrate.List(s, filter) })
		return views, err
	})
	bus.Handle(m.bus, wire.ShowRun, bus.Commands, func(_ context.Context, _ bus.Peer, query wire.RunQuery) (view wire.RunView, err error) {
		if stopped := m.Store.View(func(s *store.State) { view, err = orchestrate.Show(s, query) }); stopped != nil {
			return view, stopped
		}
		return view, err
	})
	return nil
}

// reloadPillar has a run's pillar compiled again after a step that asks for that.
func (l *localJobs) reloadPillar(tx *store.Tx, r *record.Record) {
	if step, ok := r.Body.(*record.Step); ok && step.Result != nil && !step.Result.Failed() {
		if run := tx.Runs.Get(step.Run); run != nil && value.Truth(run.Record.Plan[step.Index].Chunk.Args.Get("reload_pillar")) {
			delete(l.pillars, step.Run)
		}
	}
}

// Abort ends a job of a cancelled run. Its verdict waits, for a short time, until it has really stopped, so that a
// lock is not passed on before that.
func (l *localJobs) Abort(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job.Record.Spec.Kind == wire.Local {
		l.AbortOnMinions(tx, job)
		return
	}
	if !l.stop(tx, jid) {
		l.Finish(tx, wire.NoReturn(jid, wire.Expired, "The job never started: its run was cancelled."))
	}
	l.Store.At(tx.Now+jobs.AbortGrace.Microseconds(), func(tx *store.Tx) {
		if tx.Jobs.Get(jid) != nil {
			l.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was cancelled and has not stopped; its effect is unknown."))
		}
	})
}
