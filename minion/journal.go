package minion

import (
	"bytes"
	"context"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/states"
)

// journalBucket has a bucket of notes for each running job that keeps any.
var journalBucket = []byte("journals")

// journal is the states.Journal of one job.
type journal struct {
	jid       []byte
	ledger    *outbox.Ledger
	stopping  context.Context
	turn      <-chan struct{}
	notes     map[string][]byte
	restarted bool
	claimed   atomic.Bool
}

// Journal implements states.Keeper.
func (r *runner) Journal(jid string) states.Journal { return r.journalOf(jid) }

func (r *runner) journalOf(key string) states.Journal {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.running[key]; a != nil && a.journal != nil && !a.journal.claimed.Swap(true) {
		return a.journal
	}
	return nil
}

func (j *journal) Notes() (map[string][]byte, bool) { return j.notes, j.restarted }

func (j *journal) Note(key string, data []byte) {
	j.ledger.Later(func(tx *bbolt.Tx) error {
		if tx.Bucket(runningBucket).Get(j.jid) == nil {
			return nil // the job has its verdict
		}
		return putNote(tx, j.jid, key, data)
	})
}

func putNote(tx *bbolt.Tx, jid []byte, key string, data []byte) error {
	notes, err := tx.Bucket(journalBucket).CreateBucketIfNotExists(jid)
	if err != nil {
		return err
	}
	return notes.Put([]byte(key), data)
}

func (j *journal) Sync() error { return j.ledger.Flush() }

func (j *journal) Stopping() context.Context { return j.stopping }

func (j *journal) Turn() <-chan struct{} { return j.turn }

// readNotes returns what a job has kept.
func readNotes(tx *bbolt.Tx, jid []byte) map[string][]byte {
	notes := map[string][]byte{}
	if bucket := tx.Bucket(journalBucket).Bucket(jid); bucket != nil {
		cursor := bucket.Cursor()
		for key, data := cursor.First(); key != nil; key, data = cursor.Next() {
			notes[string(key)] = bytes.Clone(data)
		}
	}
	return notes
}

func dropNotes(tx *bbolt.Tx, jid []byte) error {
	if journals := tx.Bucket(journalBucket); journals.Bucket(jid) != nil {
		return journals.DeleteBucket(jid)
	}
	return nil
}
