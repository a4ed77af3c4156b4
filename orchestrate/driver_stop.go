package orchestrate

import (
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// noteStop tells a run's machine if the run has been cancelled or has passed its deadline. A run that never got its lock
// runs no step at all.
func (run *liveRun) noteStop() {
	if stored := run.stored; stored.Stopping() {
		run.machine.Stop(Stop{Overdue: stored.Overdue, Force: stored.Forced || run.locked})
	}
}

// interruptSteps interrupts the steps that a cancel, or the run's deadline, applies to.
func (d *Driver) interruptSteps(tx *store.Tx, run *liveRun) {
	run.noteStop()
	for _, i := range run.activeSteps() {
		if step := run.machine.Step(i); isActive(step) && run.machine.Interrupted(step, tx.Now) {
			d.interrupt(tx, run, step)
		}
	}
}

// interrupt ends a step that only waits, and aborts the jobs of any other, which ends when those do.
func (d *Driver) interrupt(tx *store.Tx, run *liveRun, step *record.Step) {
	if step.FansOut() {
		run.machine.CancelFanOut(step.Index) // its children are interrupted for the same reason
		return
	}
	if step.Status() != record.Running || run.resolving[step.Index] {
		d.commit(tx, run, run.machine.Cancel(step.Index, nil, tx.Now))
		return
	}
	for _, jid := range step.Jobs {
		d.abort(tx, run, jid)
	}
}

// watchDeadline stops a run if its deadline has passed, and else sets a timer for that.
func (d *Driver) watchDeadline(tx *store.Tx, run *liveRun) {
	switch stored := run.stored; {
	case stored.Deadline == 0 || stored.Stopping() || d.runs[run.jid] != run:
	case tx.Now < stored.Deadline:
		run.deadline = d.Store.At(stored.Deadline, func(tx *store.Tx) { d.watchDeadline(tx, run) })
	default:
		tx.Append(stored.Effect, &record.Steer{JID: run.jid, Verb: record.Overdue, User: stored.Record.User})
	}
}

// stopTimer lets go of the timer for the deadline of a run that has ended.
func (run *liveRun) stopTimer() {
	if run.deadline != nil {
		run.deadline.Stop()
	}
}
