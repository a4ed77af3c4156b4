package orchestrate

import (
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// followMaster acts on the beginning or end of the master's pause, with which the fold has paused or resumed the runs.
// The pause of a rule concerns no run.
func (d *Driver) followMaster(tx *store.Tx, rule string) {
	if rule != "" {
		return
	}
	for _, jid := range tx.Jobs.KeysOnMinions() {
		holdBatch(tx, jid)
	}
	for _, jid := range tx.Runs.Keys() {
		if run := d.runs[jid]; run != nil {
			d.wake(run)
		}
	}
}

// inheritPause pauses a new run if the run that it is part of is paused or, if it is part of none, the master.
func inheritPause(tx *store.Tx, run *store.Run) {
	command := &record.Steer{JID: run.Record.JID, Verb: record.Pause, User: run.Record.User}
	parent, _ := Parent(tx.State, run.Job)
	if parent == nil && tx.MasterPause() == nil || parent != nil && !parent.Paused {
		return
	}
	if parent == nil || parent.WithMaster {
		command.User, command.WithMaster = tx.MasterPause().User, true
	}
	tx.Append(run.Effect, command)
}

// mustHold reports whether a live job is part of a paused run or, while the master is paused, of a reaction.
func mustHold(s *store.State, job *store.Job) bool {
	if run, _ := Parent(s, job.Record.JID); run != nil {
		return run.Paused
	}
	return job.Record.Owner.Reaction != 0 && s.MasterPause() != nil
}
