package store

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
)

// LossTables say what damage has taken from this checkpoint. Salvage writes them, and they do not follow from the log.
type LossTables struct {
	// Losses is by lossKey.
	Losses Live[Loss]
}

func (t *LossTables) tables() map[string]table { return map[string]table{lossesTable: &t.Losses} }

// Loss is a row of finished work that was damaged.
type Loss struct {
	Table string `cbor:"1,keyasint"`
	// Key is empty if it is not known, and the loss may then be of several rows.
	Key string `cbor:"2,keyasint,omitempty"`
	// Time is that of the checkpoint, and so no earlier than the row's.
	Time int64 `cbor:"3,keyasint"`
	// Runs are those whose results refer to the returns of a lost job. The returns are kept for as long as the runs.
	Runs []string `cbor:"4,keyasint,omitempty"`
}

func lossKey(table, key string) string { return table + " " + key }

// JobDamage returns an error if damage is, or may be, why a job is not found.
func (t *LossTables) JobDamage(jid string) error {
	return t.damage("the job "+jid, jid, endedJobsTable)
}

// RunDamage is JobDamage for a run.
func (t *LossTables) RunDamage(jid string) error {
	return t.damage("the run "+jid, jid, runHeadsTable, endedRunsTable)
}

// ReactionDamage is JobDamage for a failed reaction.
func (t *LossTables) ReactionDamage(id uint64) error {
	return t.damage(fmt.Sprint("the failed reaction ", id), SeqKey(id), failedTable)
}

func (t *LossTables) damage(subject, key string, tables ...string) (err error) {
	for _, table := range tables {
		if t.Losses.Get(lossKey(table, key)) != nil {
			return fmt.Errorf("%s was damaged in %s, and is lost", subject, CheckpointFile)
		}
		if t.Losses.Get(lossKey(table, "")) != nil {
			err = fmt.Errorf("%s is not stored; it may be among what was damaged in %s", subject, CheckpointFile)
		}
	}
	return err
}

// foldLosses forgets a loss once retention would have removed the row.
func (s *State) foldLosses(r *record.Record) {
	expire, ok := r.Body.(*record.Expire)
	if !ok {
		return
	}
	kept := func(run string) bool {
		return s.Runs.Get(run) != nil || s.RunHeads.Get(run) != nil || s.Job(run) != nil
	}
	for key, loss := range s.Losses.All() {
		if loss.Time >= expire.Before || slices.ContainsFunc(loss.Runs, kept) {
			continue
		}
		s.Losses.delete(key)
		if loss.Runs != nil {
			for key := range s.returns.Scan(returnKey(loss.Key, ""), false) {
				s.returns.delete(key)
			}
		}
	}
}

// Losses returns what damage has taken from the checkpoint, in order.
func (s *Store) Losses() (losses []Loss) {
	if !s.salvaged { // so that asking never waits for a commit
		return nil
	}
	_ = s.View(func(state *State) { // a store that is stopping has nothing to report
		for _, key := range state.Losses.Keys() {
			losses = append(losses, *state.Losses.Get(key))
		}
	})
	return losses
}
