package orchestrate

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

func unknownRun(s *store.State, jid string) error {
	if damage := s.RunDamage(jid); damage != nil {
		return damage
	}
	return fmt.Errorf("there is no run %q; natron orch list shows those that are kept", jid)
}

// Steer commits somebody's word to a run, or says why the run cannot take it. An approval or a denial is for the step
// with an address, or for the only one that waits if that is "".
func Steer(tx *store.Tx, cause record.Cause, word *record.Steer, id string) (err error) {
	run := tx.Runs.Get(word.JID)
	if run == nil {
		unplanned := rendering(tx.State, word.JID)
		switch head := tx.RunHeads.Get(word.JID); {
		case unplanned != nil && word.Verb == record.Cancel:
			tx.Append(unplanned.Effect, unplanned.Record)
			run = unplanned
		case unplanned != nil:
			return fmt.Errorf("the run %s is still being rendered", word.JID)
		case head != nil:
			return fmt.Errorf("the run %s has ended: it is %s", word.JID, head.Status)
		default:
			return unknownRun(tx.State, word.JID)
		}
	}
	switch {
	case run.Cancel != nil && word.Verb == record.Cancel:
		return nil
	case run.Cancel != nil:
		return fmt.Errorf("the run %s is being cancelled", word.JID)
	case word.Verb == record.Resume:
		if parent, _ := Parent(tx.State, run.Job); parent != nil && parent.Paused {
			return fmt.Errorf("the run %s is part of the run %s, which is paused; resume that", word.JID, parent.Record.JID)
		}
	case word.Verb == record.Approve || word.Verb == record.Deny:
		if word.JID, word.Step, err = findApproval(tx.State, run, id); err != nil {
			return err
		}
	}
	tx.Append(cause, word)
	return nil
}

// holdBatch lets a batch give further minions their turn only while its run is not paused.
func holdBatch(tx *store.Tx, jid string) {
	job := tx.Jobs.Get(jid)
	if job == nil || job.Record.AtOnce >= len(job.Record.Minions) {
		return
	}
	if run, _ := Parent(tx.State, jid); run != nil && run.Paused != job.Held {
		tx.Append(job.Effect, &record.JobHold{JID: jid, Held: run.Paused})
	}
}

// notesOf says why a run has no plan or broke off, who cancelled it, or what its plan may lack.
func notesOf(run *store.Run) []string {
	if run.Error != "" {
		return []string{run.Error}
	}
	if run.Cancel != nil {
		return []string{"The run was cancelled by " + run.Cancel.User + "."}
	}
	return slices.Concat(run.Record.Refusal, run.Record.Warnings)
}
