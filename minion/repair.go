package minion

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/states"
)

// awaitDB is openDB, and waits for room on the disk if the writes before a crash need that.
func awaitDB(ctx context.Context, path string, log *slog.Logger) (*outbox.DB, error) {
	db, err := openDB(path, log)
	if errors.Is(err, boltfile.ErrUncommitted) {
		log.Error("the minion starts once it can write minion.db", "cause", err)
	}
	for ; errors.Is(err, boltfile.ErrUncommitted); db, err = openDB(path, log) {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil, err
		}
	}
	return db, err
}

// openDB opens minion.db. If it is damaged, the minion goes on without the damaged rows where that is safe.
func openDB(path string, log *slog.Logger) (*outbox.DB, error) {
	db, damage := outbox.Open(path)
	if !errors.Is(damage, boltfile.ErrDamaged) {
		return db, damage
	}
	var losses []boltfile.Loss
	err := boltfile.Salvage(path, nil, func(tx *boltfile.Tx, lost []boltfile.Loss) error {
		losses = lost
		return repairDB(tx, lost)
	})
	if err != nil {
		return nil, fmt.Errorf("%w; move it away to start without it: unsent events and returns are then lost, "+
			"and a job that a master still has open may start again", err)
	}
	log.Error("minion.db was damaged, and is repaired", "cause", damage)
	for _, loss := range losses {
		log.Error("a damaged row of minion.db is lost", "table", loss.Table, "key", string(loss.Key))
	}
	return outbox.Open(path)
}

// repairDB keeps the promise that a job starts at most once. An event, a return or a place in the schedule is just lost.
func repairDB(tx *boltfile.Tx, lost []boltfile.Loss) error {
	for _, loss := range lost {
		var err error
		switch table := loss.Table; {
		case table == mastersTable, loss.HidesWAL(), table == runningTable && loss.Key == nil:
			err = fmt.Errorf("%w (in the table %s)", boltfile.ErrDamaged, table)
		case table == runningTable, table == doneTable && loss.Key != nil:
			err = abandonJob(tx, loss.Key)
		case table == journalTable:
			jid, _, _ := bytes.Cut(loss.Key, []byte{0})
			err = abandonJournals(tx, jid)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// abandonJob marks a job as done with no verdict. Its master then finds that it is lost.
func abandonJob(tx *boltfile.Tx, key []byte) error {
	return errors.Join(tx.Table(runningTable).Delete(key), dropNotes(tx, key), tx.Table(doneTable).Put(key, []byte{1}))
}

// abandonJournals gives up a state run that has lost a note, or every one for an empty key, since it would repeat states.
func abandonJournals(tx *boltfile.Tx, only []byte) error {
	var keys [][]byte
	for key, data := range tx.Table(runningTable).From(nil) {
		var job wire.Job
		if err := wire.Decoding.Unmarshal(data, &job); err != nil {
			return err
		}
		if bytes.Equal(key, only) || len(only) == 0 && states.Runs(job.Call.Fun) {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		if err := abandonJob(tx, key); err != nil {
			return err
		}
	}
	return nil
}
