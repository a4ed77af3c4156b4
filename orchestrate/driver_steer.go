package orchestrate

import (
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// steer carries out a stored command: approve, deny, pause, resume, cancel, or the run's deadline.
func (d *Driver) steer(tx *store.Tx, run *liveRun, command *record.Steer) {
	d.wake(run)
	switch command.Verb {
	case record.Approve, record.Deny:
		if move, ok := run.machine.Answer(command, tx.Now); ok {
			d.commit(tx, run, move)
		}
	case record.Pause, record.Resume:
		if command.WithMaster { // the run is new, and has no job yet
			return
		}
		for _, jid := range tx.Jobs.KeysOnMinions() {
			holdBatch(tx, jid)
		}
		for _, i := range run.activeSteps() {
			for _, jid := range run.machine.Step(i).Calls {
				if nested := tx.Runs.Get(jid); nested != nil && (nested.Paused != run.stored.Paused || nested.WithMaster) {
					tx.Append(run.stored.Effect, &record.Steer{JID: jid, Verb: command.Verb, User: command.User})
				}
			}
		}
	case record.Cancel, record.Overdue:
		d.interruptSteps(tx, run)
	}
}

// holdBatch lets a batch give further minions their turn only while no pause holds it.
func holdBatch(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job == nil || job.Record.AtOnce >= len(job.Record.Minions) {
		return
	}
	if hold := mustHold(tx.State, job); hold != job.Held {
		tx.Append(job.Effect, &record.JobHold{JID: jid, Held: hold})
	}
}
