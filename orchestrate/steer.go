package orchestrate

import (
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
)

func unknownRun(s *store.State, jid string) error {
	if damage := s.RunDamage(jid); damage != nil {
		return damage
	}
	return fmt.Errorf("there is no run %q; natron orch list shows those that are kept", jid)
}

// Steer commits somebody's word to a run, or says why the run cannot take it. An approval or a denial is for the step
// with an id, or for the only one that waits if that is "".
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
	case word.Verb == record.Approve || word.Verb == record.Deny:
		if word.JID, word.Step, err = findApproval(tx.State, run, id); err != nil {
			return err
		}
	}
	tx.Append(cause, word)
	return nil
}

// approvals returns the steps of a run, and of those nested in it, that wait for approval.
func approvals(s *store.State, run *store.Run) (waiting []*record.Step) {
	for _, step := range s.Steps(run) {
		if step == nil || step.Result != nil {
			continue
		}
		if step.Phase == record.ForApproval {
			waiting = append(waiting, step)
		}
		for _, jid := range step.Calls {
			if nested := s.Runs.Get(jid); nested != nil {
				waiting = append(waiting, approvals(s, nested)...)
			}
		}
	}
	return waiting
}

func findApproval(s *store.State, run *store.Run, id string) (jid string, index int, err error) {
	var matching []*record.Step
	var names []string
	for _, step := range approvals(s, run) {
		shown := value.Str(value.Mask(step.ID.V))
		if shown == id && step.Run == run.Record.JID {
			return step.Run, step.Index, nil
		}
		if names = append(names, step.Run+" "+shown); id == "" || shown == id {
			matching = append(matching, step)
		}
	}
	switch {
	case len(matching) == 1:
		return matching[0].Run, matching[0].Index, nil
	case names == nil:
		return "", 0, fmt.Errorf("no step of the run %s waits for approval", run.Record.JID)
	}
	return "", 0, fmt.Errorf("name one of the steps that wait for approval: %s", strings.Join(names, ", "))
}

// Retry makes a failed or cancelled run live again, to answer a job.
func Retry(tx *store.Tx, cause record.Cause, jid, job string) error {
	ended := tx.EndedRuns.Get(jid)
	switch {
	case tx.Runs.Get(jid) != nil || rendering(tx.State, jid) != nil:
		return fmt.Errorf("the run %s has not ended", jid)
	case ended == nil:
		return unknownRun(tx.State, jid)
	case tx.RunHeads.Get(jid).Status == record.RunSucceeded:
		return fmt.Errorf("the run %s succeeded, so there is nothing to retry", jid)
	case len(ended.Steps) == 0:
		return fmt.Errorf("the run %s never had a plan; start the orchestration again", jid)
	}
	tx.Append(cause, &record.Rerun{JID: jid, Job: job, Keep: Kept(ended.Run.Record.Plan, ended.Steps)})
	return nil
}

// notesOf says why a run has no plan or broke off, or who cancelled it.
func notesOf(run *store.Run) []string {
	if run.Error != "" {
		return []string{run.Error}
	}
	if run.Cancel != nil {
		return []string{"The run was cancelled by " + run.Cancel.User + "."}
	}
	return run.Record.Refusal
}
