package orchestrate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// commit starts a move's jobs, stores its step, and gives the stored step back to the machine.
func (d *Driver) commit(tx *store.Tx, run *liveRun, move Move) {
	if d.postpone(tx, run, move) {
		return
	}
	machine, i := run.machine, move.Step.Index
	if _, begun := run.active[i]; !begun {
		d.armWaits(tx, run, i)
	}
	started, err := d.startJobs(tx, run, move)
	move = machine.Started(move, started)
	if err != nil {
		move = machine.Refuse(move, err, errors.Is(err, d.NoMatch), tx.Now)
	}
	step := d.storeStep(tx, run, move)
	machine.Apply(step)
	d.indexWait(run, i, tx.Seq)
	d.track(run, step)
	switch {
	case step.Result != nil:
		d.release(run, i)
		if event := machine.ResultEvent(i, d.MasterID); event != nil {
			tx.Append(run.stored.Effect, event)
		}
	case step.Phase == record.ForLock:
		d.enqueue(tx, claim{run, i, step.Lock, step.Ticket})
	case step.Phase == record.ForEvent:
		if next, ok := machine.Satisfied(i, tx.Now); ok {
			d.commit(tx, run, next)
		}
	default:
		d.collect(tx, run, i) // a retried step may have nothing left to do
	}
}

// maxResultBytes bounds the results of all steps of a run, which are stored as one row once it has ended.
const maxResultBytes = 1 << 30

// resultSize estimates the bytes of a step's result. The step may be nil.
func resultSize(step *record.Step) int {
	if step == nil || step.Result == nil {
		return 0
	}
	return value.Weight(step.Result.Changes, maxResultBytes) + value.Weight(step.Result.Comment.V, maxResultBytes)
}

// storeStep appends a move's step, and returns it. One that cannot be stored is replaced by a failure that says why.
func (d *Driver) storeStep(tx *store.Tx, run *liveRun, move Move) *record.Step {
	step := move.Record(tx.Seq+1, tx.Clock.Wall(move.Step.Started))
	size := resultSize(step)
	var err error
	switch {
	case run.resultBytes+size > maxResultBytes:
		err = fmt.Errorf("the step's result cannot be stored: a run's results are limited to %d MiB", maxResultBytes>>20)
	case size > record.MaxBytes && step.References != nil: // the record is small, but its event has all of it
		err = fmt.Errorf("the step's result cannot be stored: it is limited to %d MiB", record.MaxBytes>>20)
	default:
		err = tx.TryAppend(run.stored.Effect, step.Since(run.machine.Step(step.Index)))
	}
	if err == nil {
		run.resultBytes += size
		return step
	}
	for _, jid := range step.Jobs {
		d.abort(tx, run, jid)
	}
	failed := run.machine.Fail(step, err, tx.Now).Step
	tx.Append(run.stored.Effect, failed)
	return failed
}

// track notes whether a step is active, sets the timer for its deadline, and queues its next wave.
func (d *Driver) track(run *liveRun, step *record.Step) {
	i := step.Index
	if timer := run.active[i]; timer != nil {
		timer.Stop()
	}
	if step.Result != nil {
		delete(run.active, i)
		return
	}
	d.setTimer(run, step)
	if step.Phase == record.ForWave {
		run.due = append(run.due, i)
	}
}

func (d *Driver) setTimer(run *liveRun, step *record.Step) {
	run.active[step.Index] = nil
	if due := run.machine.Due(step); due != 0 {
		run.active[step.Index] = d.Store.At(due, func(tx *store.Tx) { d.deadlinePassed(tx, run, step) })
	}
}

func (d *Driver) deadlinePassed(tx *store.Tx, run *liveRun, step *record.Step) {
	i := step.Index
	switch {
	case d.runs[run.jid] != run || run.machine.Step(i) != step:
	case tx.Now < run.machine.Due(step):
		d.setTimer(run, step) // the clock was set back
	case run.machine.Interrupted(step, tx.Now):
		d.isolate(tx, run.jid, func() { d.interrupt(tx, run, step) })
	case step.Phase == record.ForRetry:
		if !slices.Contains(run.due, i) {
			run.due = append(run.due, i)
		}
		if limit := run.machine.limit(step); limit != 0 { // a pause may hold the attempt until after that
			run.active[i] = d.Store.At(limit, func(tx *store.Tx) { d.deadlinePassed(tx, run, step) })
		}
	default:
		d.isolate(tx, run.jid, func() { d.commit(tx, run, run.machine.Expire(i, tx.Now)) })
	}
	d.wake(run)
	d.advanceRunnable(tx)
}
