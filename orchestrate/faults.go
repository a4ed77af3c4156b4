package orchestrate

import (
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// maxResultBytes bounds the results of all steps of a run, which are stored as one row once it has ended.
const maxResultBytes = 1 << 30

// resultSize estimates the bytes of a step's result. The step may be nil.
func resultSize(step *record.Step) int {
	if step == nil || step.Result == nil {
		return 0
	}
	return value.Weight(step.Result.Changes, maxResultBytes) + value.Weight(step.Result.Comment.V, maxResultBytes)
}

// storeStep appends a step. One that cannot be stored is turned into a failure that says why, with no further attempt.
func (d *Driver) storeStep(tx *store.Tx, run *live, step *record.Step) {
	size := resultSize(step)
	var err error
	if run.resultBytes+size > maxResultBytes {
		err = fmt.Errorf("the step's result cannot be stored: a run's results are limited to %d MiB", maxResultBytes>>20)
	} else if err = tx.TryAppend(run.stored.Effect, step); err == nil {
		run.resultBytes += size
		return
	}
	for _, jid := range step.Jobs {
		d.abort(tx, run, jid)
	}
	end(step, run.failure(step.Index, err), tx.Now)
	tx.Append(run.stored.Effect, step)
}

// isolate does some work for one run. If that breaks off, the run fails, and no other is affected.
func (d *Driver) isolate(tx *store.Tx, jid string, work func()) {
	err := tx.Try(func() error {
		work()
		return nil
	})
	if err != nil {
		d.forget(jid)
		d.fail(tx, jid, "The run cannot go on: "+err.Error())
	}
}

// forget drops what the driver holds of a run, and passes its locks on.
func (d *Driver) forget(jid string) {
	run := d.runs[jid]
	if run == nil {
		return
	}
	delete(d.runs, jid)
	delete(d.listening, jid)
	for step := range run.queues {
		d.release(run, step)
	}
}

// fail ends a run from its stored state alone, since its machine may have stopped halfway through a change.
func (d *Driver) fail(tx *store.Tx, jid, why string) {
	stored := tx.Runs.Get(jid)
	if stored == nil {
		return
	}
	for _, id := range tx.Jobs.Keys() {
		if job := tx.Jobs.Get(id); job != nil && job.Record.Owner.Run == jid {
			Abort(tx, d.Jobs, id, stored.Record.User)
		}
	}
	for _, step := range tx.Steps(stored) {
		if step != nil && step.Started != 0 && step.Result == nil {
			tx.Append(stored.Effect, end(new(*step), requisite.Resultf(requisite.Failed, "%s", why), tx.Now).Step)
		}
	}
	tx.Append(stored.Effect, &record.RunEnd{JID: jid, Status: record.RunFailed, Error: why})
	d.Jobs.Finish(tx, wire.ReturnOf(stored.Job, fn.Outcome{Result: why, Code: 1, Raised: true}))
}
