package master

import (
	"context"
	"maps"
	"slices"
	"time"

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

// abortGrace is how long a job that was told to stop has to answer.
const abortGrace = 5 * time.Second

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
		l.abortOnMinions(tx, job)
	} else if !l.stop(tx, jid) {
		l.Finish(tx, wire.NoReturn(jid, wire.Expired, "The job never started: its run was cancelled."))
	}
	l.Store.At(tx.Now+abortGrace.Microseconds(), func(tx *store.Tx) {
		switch job := tx.Jobs.Get(jid); {
		case job == nil:
		case job.Record.Spec.Kind != wire.Local:
			l.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was cancelled and has not stopped; its effect is unknown."))
		default:
			for _, minion := range slices.Sorted(maps.Keys(job.Turns)) {
				jobs.GiveUp(tx, job, minion, "it was cancelled, and the minion has not said that it stopped")
			}
		}
	})
}

func (l *localJobs) abortOnMinions(tx *store.Tx, job *store.Job) {
	const why = "its run was cancelled"
	for len(job.Queue) > 0 {
		jobs.GiveUp(tx, job, job.Queue[0], why)
	}
	var reached []string
	for _, minion := range slices.Sorted(maps.Keys(job.Turns)) {
		turn := job.Turns[minion]
		if turn.Contact.Sent {
			reached = append(reached, minion)
		}
		// A minion that came back would be sent a job that still has its turn.
		if !turn.Contact.Sent || !turn.Contact.Offered || !l.Connected(tx.State, minion) {
			jobs.GiveUp(tx, job, minion, why)
		}
	}
	if reached != nil {
		kill := wire.Spec{
			Kind: wire.Local, Call: wire.CallOf("saltutil.kill_job", fn.Call(job.Record.JID)), User: job.Record.Spec.User,
			Target: value.Box{V: value.Strings(reached)}, TargetType: "list",
		}
		_, _ = l.Start(tx, kill, job.Effect, record.Owner{}) // it fails only if every one of those keys is gone
	}
}
