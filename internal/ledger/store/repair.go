package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// The stored names of the tables that a repair knows.
const (
	jobsTable      = "jobs"
	endedJobsTable = "jobs.ended"
	returnsTable   = "returns"
	runHeadsTable  = "runs.heads"
	endedRunsTable = "runs.ended"
	stepsTable     = "steps"
	failedTable    = "reactions.failed"
	lossesTable    = "losses"
)

// expendable are the tables without whose rows a master can go on. A lost login is made again. A lost sender's number matters
// only if that sender repeats its very last request.
var expendable = []string{endedJobsTable, returnsTable, runHeadsTable, endedRunsTable, failedTable, lossesTable, "api.logins", "senders"}

func rowDecoder() boltfile.Decoder {
	tables := new(State).tables()
	return func(name string, _, value []byte) error {
		if name == boltfile.Meta {
			return wire.Decoding.Unmarshal(value, new(Position))
		}
		if t := tables[name]; t != nil {
			return t.check(value)
		}
		return nil
	}
}

// Rebuild replaces the checkpoint in a folder with the fold of a whole log. It opens the log once it has kept other processes
// out. If it fails or is killed, the checkpoint stays as it was.
func Rebuild(ctx context.Context, dir string, open func() (Log, error)) error {
	path := filepath.Join(dir, CheckpointFile+".rebuild")
	if left, err := boltfile.Open(path, nil); errors.Is(err, boltfile.ErrHeld) {
		return err
	} else if err == nil {
		_ = left.Close() // it is about to be removed
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s, err := openFile(dir, path)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	if err := errors.Join(s.foldWholeLog(ctx, open), s.Close()); err != nil {
		return err
	}
	return boltfile.Replace(path, s.path())
}

func (s *Store) foldWholeLog(ctx context.Context, open func() (Log, error)) error {
	log, err := open()
	if err != nil {
		return err
	}
	switch first, last, err := log.Bounds(ctx); {
	case err != nil:
		return err
	case first > 1:
		return errors.New("retention has trimmed the log")
	case last == 0:
		return errors.New("the log is empty")
	}
	s.Attach(log)
	if err := s.Replay(ctx, nil); err != nil {
		return err
	}
	return s.Save()
}

// Salvage drops the damaged rows of the checkpoint in a folder, and records them in State.Losses. If live state is among
// them, it fails and changes nothing.
func Salvage(dir string) error {
	return boltfile.Salvage(filepath.Join(dir, CheckpointFile), rowDecoder(), func(tx *boltfile.Tx, lost []boltfile.Loss) error {
		var at Position
		if err := readPosition(tx, &at); err != nil {
			return err
		}
		for _, loss := range lost {
			if !slices.Contains(expendable, loss.Table) {
				return fmt.Errorf("%w (in the table %s, which holds live state)", boltfile.ErrDamaged, loss.Table)
			}
			key := string(loss.Key)
			if loss.Table == "api.logins" {
				key = "" // it is a token's hash
			}
			if err := putRow(tx, lossesTable, lossKey(loss.Table, key), Loss{loss.Table, key, at.Time}); err != nil {
				return err
			}
		}
		return errors.Join(
			replaceReturns(tx, jobsTable), replaceReturns(tx, endedJobsTable),
			dropOrphans(tx, returnsTable, jobsTable, endedJobsTable), checkLiveSteps(tx), dropIncompleteRuns(tx, at.Time),
			dropOrphans(tx, runHeadsTable, endedRunsTable), dropOrphans(tx, endedRunsTable, runHeadsTable))
	})
}

func putRow(tx *boltfile.Tx, table, key string, row any) error {
	data, err := wire.Encoding.Marshal(row)
	if err != nil {
		return err
	}
	return tx.Table(table).Put([]byte(key), data)
}

// replaceReturns puts a failure in the place of each return that the jobs of a table have lost.
func replaceReturns(tx *boltfile.Tx, table string) error {
	for jid, data := range tx.Table(table).From(nil) {
		var job Job
		if err := wire.Decoding.Unmarshal(data, &job); err != nil {
			return err
		}
		for _, minion := range job.Answered {
			key := returnKey(string(jid), minion)
			if tx.Table(returnsTable).Get([]byte(key)) != nil {
				continue
			}
			ret := wire.NoReturn(string(jid), wire.Interrupted, "The return was damaged in "+CheckpointFile+", and is lost.")
			ret.Minion = minion
			if err := putRow(tx, returnsTable, key, ret); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolvable reports whether all the returns are left that some references stand for.
func resolvable(tx *boltfile.Tx, references []record.Reference) bool {
	return !slices.ContainsFunc(references, func(reference record.Reference) bool {
		var row StoredReturn
		data := tx.Table(returnsTable).Get([]byte(returnKey(reference.JID, reference.Minion)))
		return wire.Decoding.Unmarshal(data, &row) != nil || row.Seq != reference.Seq || !resolvable(tx, row.References)
	})
}

// checkLiveSteps refuses the loss of a return that is part of a live run's results, since later steps may read it.
func checkLiveSteps(tx *boltfile.Tx) error {
	for _, data := range tx.Table(stepsTable).From(nil) {
		var step record.Step
		if err := wire.Decoding.Unmarshal(data, &step); err != nil {
			return err
		}
		if !resolvable(tx, step.References) {
			return fmt.Errorf("%w (in a result of the live run %s)", boltfile.ErrDamaged, step.Run)
		}
	}
	return nil
}

// dropIncompleteRuns counts the ended runs as lost whose results have lost a return, since a retry would go on with those.
func dropIncompleteRuns(tx *boltfile.Tx, now int64) error {
	var lost []string
	for jid, data := range tx.Table(endedRunsTable).From(nil) {
		var run EndedRun
		if err := wire.Decoding.Unmarshal(data, &run); err != nil {
			return err
		}
		if slices.ContainsFunc(run.Steps, func(step *record.Step) bool { return step != nil && !resolvable(tx, step.References) }) {
			lost = append(lost, string(jid))
		}
	}
	for _, jid := range lost {
		loss := Loss{endedRunsTable, jid, now}
		if err := errors.Join(tx.Table(endedRunsTable).Delete([]byte(jid)), putRow(tx, lossesTable, lossKey(loss.Table, jid), loss)); err != nil {
			return err
		}
	}
	return nil
}

// dropOrphans deletes the rows of a table whose job or run is in none of some others. Their keys begin with its id.
func dropOrphans(tx *boltfile.Tx, table string, owners ...string) error {
	var orphans [][]byte
	for key := range tx.Table(table).From(nil) {
		jid, _, _ := bytes.Cut(key, []byte("/"))
		if !slices.ContainsFunc(owners, func(owner string) bool { return tx.Table(owner).Get(jid) != nil }) {
			orphans = append(orphans, key)
		}
	}
	for _, key := range orphans {
		if err := tx.Table(table).Delete(key); err != nil {
			return err
		}
	}
	return nil
}
