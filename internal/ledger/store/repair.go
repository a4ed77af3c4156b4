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
			if err := putLoss(tx, Loss{Table: loss.Table, Key: key, Time: at.Time}); err != nil {
				return err
			}
		}
		return errors.Join(
			replaceReturns(tx, jobsTable), replaceReturns(tx, endedJobsTable), checkLiveSteps(tx), dropIncompleteRuns(tx, at.Time),
			dropOrphans(tx, runHeadsTable, nil, endedRunsTable), dropOrphans(tx, endedRunsTable, nil, runHeadsTable),
			dropOrphanedReturns(tx, at.Time))
	})
}

// eachRow calls f for the rows of a table, until that fails.
func eachRow[Row any](tx *boltfile.Tx, table string, f func(key string, row *Row) error) error {
	for key, data := range tx.Table(table).From(nil) {
		var row Row
		if err := wire.Decoding.Unmarshal(data, &row); err != nil {
			return err
		}
		if err := f(string(key), &row); err != nil {
			return err
		}
	}
	return nil
}

func putRow(tx *boltfile.Tx, table, key string, row any) error {
	data, err := wire.Encoding.Marshal(row)
	if err != nil {
		return err
	}
	return tx.Table(table).Put([]byte(key), data)
}

func putLoss(tx *boltfile.Tx, loss Loss) error {
	return putRow(tx, lossesTable, lossKey(loss.Table, loss.Key), loss)
}

// replaceReturns puts a failure in the place of each return that the jobs of a table have lost.
func replaceReturns(tx *boltfile.Tx, table string) error {
	return eachRow(tx, table, func(jid string, job *Job) error {
		for _, minion := range job.Answered {
			key := returnKey(jid, minion)
			if tx.Table(returnsTable).Get([]byte(key)) != nil {
				continue
			}
			ret := wire.NoReturn(jid, wire.Interrupted, "The return was damaged in "+CheckpointFile+", and is lost.")
			ret.Minion = minion
			if err := putRow(tx, returnsTable, key, ret); err != nil {
				return err
			}
		}
		return nil
	})
}

// dropOrphans deletes the rows of a table whose job or run is in none of some others, and not in keep. Their keys begin with its id.
func dropOrphans(tx *boltfile.Tx, table string, keep map[string][]string, owners ...string) error {
	var orphans [][]byte
	for key := range tx.Table(table).From(nil) {
		jid, _, _ := bytes.Cut(key, []byte("/"))
		if keep[string(jid)] == nil && !hasRow(tx, jid, owners...) {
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

func hasRow(tx *boltfile.Tx, key []byte, tables ...string) bool {
	return slices.ContainsFunc(tables, func(table string) bool { return tx.Table(table).Get(key) != nil })
}
