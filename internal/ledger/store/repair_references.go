package store

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// referredReturn returns the row that a reference stands for, or nil if damage has taken it.
func referredReturn(tx *boltfile.Tx, reference record.Reference) *StoredReturn {
	var row StoredReturn
	data := tx.Table(returnsTable).Get([]byte(returnKey(reference.JID, reference.Minion)))
	if wire.Decoding.Unmarshal(data, &row) != nil || !row.is(reference) {
		return nil
	}
	return &row
}

// resolvable reports whether all the returns are left that some references stand for.
func resolvable(tx *boltfile.Tx, references []record.Reference) bool {
	return !slices.ContainsFunc(references, func(reference record.Reference) bool {
		row := referredReturn(tx, reference)
		return row == nil || !resolvable(tx, row.References)
	})
}

// checkLiveSteps refuses the loss of a return that is part of a live run's results, since later steps may read it.
func checkLiveSteps(tx *boltfile.Tx) error {
	return eachRow(tx, stepsTable, func(_ string, step *record.Step) error {
		if !resolvable(tx, step.References) {
			return damagedResult(step.Run)
		}
		return nil
	})
}

func damagedResult(run string) error {
	return fmt.Errorf("%w (in a result of the live run %s)", boltfile.ErrDamaged, run)
}

// dropIncompleteRuns counts the ended runs as lost whose results have lost a return, since a retry would go on with those.
func dropIncompleteRuns(tx *boltfile.Tx, now int64) error {
	var lost []string
	err := eachRow(tx, endedRunsTable, func(jid string, run *EndedRun) error {
		if slices.ContainsFunc(run.Steps, func(step *record.Step) bool { return step != nil && !resolvable(tx, step.References) }) {
			lost = append(lost, jid)
		}
		return nil
	})
	for _, jid := range lost {
		err = errors.Join(err, tx.Table(endedRunsTable).Delete([]byte(jid)), putLoss(tx, Loss{Table: endedRunsTable, Key: jid, Time: now}))
	}
	return err
}

// dropOrphanedReturns deletes the returns of the jobs that are lost. Those that are part of a run's results stay, and the
// job's Loss names the run.
func dropOrphanedReturns(tx *boltfile.Tx, now int64) error {
	runsOf := map[string][]string{}
	var note func(run string, references []record.Reference)
	note = func(run string, references []record.Reference) {
		for _, reference := range references {
			jid := reference.JID
			if !hasRow(tx, []byte(jid), jobsTable, endedJobsTable) && !slices.Contains(runsOf[jid], run) {
				runsOf[jid] = append(runsOf[jid], run)
			}
			if row := referredReturn(tx, reference); row != nil {
				note(run, row.References)
			}
		}
	}
	err := errors.Join(eachRow(tx, stepsTable, func(_ string, step *record.Step) error {
		note(step.Run, step.References)
		return nil
	}), eachRow(tx, endedRunsTable, func(jid string, run *EndedRun) error {
		for _, step := range run.Steps {
			if step != nil {
				note(jid, step.References)
			}
		}
		return nil
	}))
	for jid, runs := range runsOf {
		err = errors.Join(err, putLoss(tx, Loss{Table: endedJobsTable, Key: jid, Time: now, Runs: runs}))
	}
	return errors.Join(err, dropOrphans(tx, returnsTable, runsOf, jobsTable, endedJobsTable))
}
