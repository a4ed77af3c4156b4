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
// with an address, or for the only one that waits if that is "".
func Steer(tx *store.Tx, cause record.Cause, command *record.Steer, id string) (err error) {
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
	case run.Cancel != nil && command.Verb == record.Cancel:
		return nil
	case run.Cancel != nil:
		return fmt.Errorf("the run %s is being cancelled", command.JID)
	case command.Verb == record.Resume:
		if parent, _ := Parent(tx.State, run.Job); parent != nil && parent.Paused {
			return fmt.Errorf("the run %s is part of the run %s, which is paused; resume that", command.JID, parent.Record.JID)
		}
	case command.Verb == record.Approve || command.Verb == record.Deny:
		if command.JID, command.Step, err = findApproval(tx.State, run, id); err != nil {
			return err
		}
	}
	tx.Append(cause, command)
	return nil
}
