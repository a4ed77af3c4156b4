package orchestrate

import (
	"container/list"
	"maps"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/wire"
)

// Dispatcher starts and stops the jobs of steps, and answers the job of a run.
type Dispatcher interface {
	eventargs.Functions
	// Check refuses a job that is known to be wrong before it is sent.
	Check(spec wire.Spec) error
	// Resolved reports whether a job can be started now. If not, Resolve must be called outside the writer's loop.
	Resolved(state *store.State, spec *wire.Spec) bool
	Resolve(spec *wire.Spec)
	// Plan returns the job that Start would start.
	Plan(tx *store.Tx, spec wire.Spec) (*record.Job, error)
	Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error)
	Finish(tx *store.Tx, ret *wire.Return, references ...record.Reference)
	// Abort sees to it that a live job starts nowhere else, is killed where it runs, and soon ends.
	Abort(tx *store.Tx, jid string)
}

// Driver drives the runs of one leader, inside the writer's loop. A step's end, the next step's start and that step's
// job are therefore one commit, unless the job has to be resolved first.
type Driver struct {
	Store *store.Store
	Jobs  Dispatcher
	// Tasks starts the goroutines, which the leader waits for when it stops.
	Tasks *tasks.Group
	// NoMatch is wrapped by the error of Jobs.Start for a target that selects nobody.
	NoMatch error
	// MasterID is the key under which results are reported.
	MasterID string
	// Timeout is the time within which a minion must start the job of a step that states none.
	Timeout time.Duration

	// runs holds the live runs by id.
	runs  map[string]*liveRun
	waits waitIndex
	// locks holds the queues of claims.
	locks map[string]*list.List
	// runnable holds the runs that may be able to go on.
	runnable []*liveRun
}

// liveRun is a run's machine, and what only the present leader knows of the run.
type liveRun struct {
	jid     string
	machine *Machine
	stored  *store.Run
	// locked is set while the run waits for its lock.
	locked bool
	// due holds the steps that have got their lock, whose pause is over, or whose next wave may begin.
	due []int
	// resolving holds the steps whose move is postponed, and resolved those moves that can now be made.
	resolving map[int]bool
	resolved  []Move
	// active holds the steps that have begun and not ended, each with its timer or nil.
	active map[int]*time.Timer
	// deadline is the timer for the run's own deadline, or nil.
	deadline *time.Timer
	// waits holds what the index has of the run, by step, and queued where each of its claims stands. Either may be nil.
	waits  map[int]*indexedWait
	queued map[int]queuedClaim
	// resultBytes estimates the size of its steps' results.
	resultBytes int
}

// activeSteps returns the steps that have begun and not ended, in order.
func (run *liveRun) activeSteps() []int { return slices.Sorted(maps.Keys(run.active)) }

// Observe starts, steers and resumes runs, and tells them of ended jobs and of events.
func (d *Driver) Observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		d.resume(tx)
	case *record.Run:
		d.isolate(tx, body.JID, func() { d.admit(tx, body.JID) })
	case *record.Rerun:
		d.isolate(tx, body.JID, func() { d.admit(tx, body.JID) })
	case *record.Steer:
		if run := d.runs[body.JID]; run != nil {
			d.isolate(tx, body.JID, func() { d.steer(tx, run, body) })
		}
	case *record.PauseBegin:
		d.followMaster(tx, body.Rule)
	case *record.PauseEnd:
		d.followMaster(tx, body.Rule)
	case *record.Job:
		holdBatch(tx, body.JID)
	case *record.JobEnd:
		if run := d.runs[body.Owner.Run]; run != nil && body.Owner.Step != record.NoStep {
			d.isolate(tx, body.Owner.Run, func() { d.collect(tx, run, body.Owner.Step) })
		}
	}
	if !d.waits.empty() {
		d.deliverToWaits(tx, r)
	}
	d.advanceRunnable(tx)
}

// wake has a run advanced by the next call of advanceRunnable.
func (d *Driver) wake(run *liveRun) { d.runnable = append(d.runnable, run) }

func (d *Driver) advanceRunnable(tx *store.Tx) {
	for ; len(d.runnable) > 0; d.runnable = d.runnable[1:] {
		if run := d.runnable[0]; d.runs[run.jid] == run {
			d.isolate(tx, run.jid, func() { d.advance(tx, run) })
		}
	}
	d.runnable = nil
}

// advance starts every step of a run whose turn has come, and ends the run after its last.
func (d *Driver) advance(tx *store.Tx, run *liveRun) {
	run.noteStop()
	for !run.locked && !run.stored.Paused {
		move, ok := run.nextMove(tx.Now)
		if !ok {
			break
		}
		d.commit(tx, run, move)
	}
	for move, ok := run.machine.EndFanOut(tx.Now); ok; move, ok = run.machine.EndFanOut(tx.Now) {
		d.commit(tx, run, move)
	}
	if run.machine.Done() {
		d.finish(tx, run)
	}
}

func (run *liveRun) nextMove(now int64) (Move, bool) {
	for len(run.resolved) > 0 {
		if move, ok := run.machine.Reconsider(run.takeResolved(), now); ok {
			return move, true
		}
	}
	for len(run.due) > 0 {
		i := run.due[0]
		run.due = run.due[1:]
		if isActive(run.machine.Step(i)) { // it may have been interrupted meanwhile
			return run.machine.Proceed(i, now), true
		}
	}
	return run.machine.Next(now)
}

// finish ends a run, and answers its job.
func (d *Driver) finish(tx *store.Tx, run *liveRun) {
	status, outcome := run.machine.Report(d.MasterID, run.stored.Cancel != nil, notesOf(run.stored), machineNotes(tx.State, run.stored)...)
	d.forget(run.jid)
	tx.Append(run.stored.Effect, run.stored.Record.End(status, ""))
	d.Jobs.Finish(tx, wire.ReturnOf(run.stored.Job, outcome), run.machine.References(outcome.Result)...)
}
