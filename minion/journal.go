package minion

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/states"
)

// journalTable has the notes of running jobs, by noteKey.
const journalTable = "journals"

func noteKey(jid []byte, key string) []byte { return slices.Concat(jid, []byte{0}, []byte(key)) }

// journal is the states.Journal of one job.
type journal struct {
	jid       []byte
	db        *outbox.DB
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
	j.db.Later(func(tx *boltfile.Tx) error {
		if tx.Table(runningTable).Get(j.jid) == nil {
			return nil // the job has its verdict
		}
		return putNote(tx, j.jid, key, data)
	})
}

func putNote(tx *boltfile.Tx, jid []byte, key string, data []byte) error {
	return tx.Table(journalTable).Put(noteKey(jid, key), data)
}

func (j *journal) Sync() error { return j.db.Flush() }

func (j *journal) Stopping() context.Context { return j.stopping }

func (j *journal) Turn() <-chan struct{} { return j.turn }

// readNotes returns what a job has kept.
func readNotes(tx *boltfile.Tx, jid []byte) map[string][]byte {
	notes := map[string][]byte{}
	prefix := noteKey(jid, "")
	for key, data := range tx.Table(journalTable).From(prefix) {
		name, own := bytes.CutPrefix(key, prefix)
		if !own {
			break
		}
		notes[string(name)] = bytes.Clone(data)
	}
	return notes
}

func dropNotes(tx *boltfile.Tx, jid []byte) error {
	return tx.Table(journalTable).DeletePrefix(noteKey(jid, ""))
}
