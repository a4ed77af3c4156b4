package orchestrate

import (
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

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
	run.stopTimer()
	for _, wait := range run.waits {
		d.waits.remove(wait)
	}
	run.waits = nil
	for step := range run.queued {
		d.release(run, step)
	}
}

// fail ends a run from its stored state alone, since its machine may have stopped halfway through a change.
func (d *Driver) fail(tx *store.Tx, jid, why string) {
	stored := tx.Runs.Get(jid)
	if stored == nil {
		return
	}
	for _, id := range tx.Jobs.OwnedBy(jid) {
		Abort(tx, d.Jobs, id, stored.Record.User)
	}
	for _, step := range tx.Steps(stored) {
		if isActive(step) {
			tx.Append(stored.Effect, Abandon(step, why, tx.Now).Step)
		}
	}
	tx.Append(stored.Effect, stored.Record.End(record.RunFailed, why))
	d.Jobs.Finish(tx, wire.ReturnOf(stored.Job, fn.Outcome{Result: why, Code: 1, Raised: true}))
}
