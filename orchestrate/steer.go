package orchestrate

import (
	"fmt"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

func unknownRun(s *store.State, jid string) error {
	if damage := s.RunDamage(jid); damage != nil {
		return damage
	}
	return fmt.Errorf("there is no run %q; natron orch list shows those that are kept", jid)
}

// Steer commits a command for a run, or says why the run cannot take it. An approval or a denial is for the step
// with an address, or for the only one that waits if that is "". It is taken as the user's own, who is in no group.
func Steer(tx *store.Tx, cause record.Cause, command *record.Steer, id string) error {
	return steer(tx, cause, command, id, Answerer{User: command.User})
}

func steer(tx *store.Tx, cause record.Cause, command *record.Steer, id string, who Answerer) (err error) {
	run := tx.Runs.Get(command.JID)
	if run == nil {
		unplanned := rendering(tx.State, command.JID)
		switch head := tx.RunHeads.Get(command.JID); {
		case unplanned != nil && command.Verb == record.Cancel:
			tx.Append(unplanned.Effect, unplanned.Record)
			run = unplanned
		case unplanned != nil:
			return fmt.Errorf("the run %s is still being rendered", command.JID)
		case head != nil:
			return fmt.Errorf("the run %s has ended: it is %s", command.JID, head.Status)
		default:
			return unknownRun(tx.State, command.JID)
		}
	}
	switch {
	case command.Verb == record.Cancel:
		cancel(tx, cause, run, command)
		return nil
	case run.Forced:
		return fmt.Errorf("the run %s is being cancelled", command.JID)
	case command.Verb == record.Resume:
		if parent, _ := Parent(tx.State, run.Job); parent != nil && parent.Paused {
			return fmt.Errorf("the run %s is part of the run %s, which is paused; resume that", command.JID, parent.Record.JID)
		}
	case command.Verb == record.Approve || command.Verb == record.Deny:
		if command.JID, command.Step, err = findApproval(tx.State, run, id); err != nil {
			return err
		}
		if err := checkAnswerer(tx.State, command, who); err != nil {
			return err
		}
	}
	tx.Append(cause, command)
	return nil
}

// cancel commits a cancel. For a run that is already stopping, that stops its steps with "always" too. It ends the run's own
// pause, which would hold those steps.
func cancel(tx *store.Tx, cause record.Cause, run *store.Run, command *record.Steer) {
	if run.Forced {
		return
	}
	command.Force = command.Force || run.Stopping()
	tx.Append(cause, command)
	if parent, _ := Parent(tx.State, run.Job); !pausedByName(run) || parent != nil && pausedByName(parent) {
		return
	}
	next := &record.Steer{JID: command.JID, Verb: record.Resume, User: command.User}
	if pause := tx.MasterPause(); pause != nil {
		next.Verb, next.User, next.WithMaster = record.Pause, pause.User, true
	}
	tx.Append(cause, next)
}

// pausedByName reports whether a run is paused, and not only because the master is.
func pausedByName(run *store.Run) bool {
	return run.Paused && !run.WithMaster
}
