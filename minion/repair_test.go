package minion

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
)

func TestADamagedRowNeverStartsAJobAgain(t *testing.T) {
	for text, want := range map[string][]string{
		"cmd.run":       {"done 1", "done 3", "running 2"},
		"a-state's-end": {"done 2", "done 3", "running 1"},
		"a-note":        {"done 2", "done 3", "running 1"},
		"a-place":       {"done 3", "running 1", "running 2"},
		"its-number":    nil,
	} {
		path, log := filepath.Join(t.TempDir(), "minion.db"), slog.New(slog.DiscardHandler)
		db, err := openDB(path, log)
		if err != nil {
			t.Fatal(err)
		}
		command, _ := wire.Encoding.Marshal(&wire.Job{JID: "1", Call: wire.Call{Fun: "cmd.run"}})
		states, _ := wire.Encoding.Marshal(&wire.Job{JID: "2", Call: wire.Call{Fun: "state.apply"}})
		err = db.Commit(func(tx *boltfile.Tx) error {
			return errors.Join(
				tx.Table(runningTable).Put([]byte("1"), command), tx.Table(runningTable).Put([]byte("2"), states),
				tx.Table(journalTable).Put(noteKey([]byte("2"), "a-note"), []byte("a-state's-end")),
				tx.Table(doneTable).Put([]byte("3"), []byte{1}),
				tx.Table(placesTable).Put([]byte("/job"), []byte("a-place")), tx.Table(mastersTable).Put([]byte("m"), []byte("its-number")))
		})
		err = errors.Join(err, db.Close())
		content, _ := os.ReadFile(path)
		if err := errors.Join(err, os.WriteFile(path, bytes.ReplaceAll(content, []byte(text), []byte("X"+text[1:])), 0o600)); err != nil {
			t.Fatal(err)
		}
		db, err = openDB(path, log)
		if want == nil && errors.Is(err, boltfile.ErrDamaged) {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		var got []string
		err = db.View(func(tx *boltfile.Tx) error {
			for _, table := range []string{doneTable, runningTable} {
				for key := range tx.Table(table).From(nil) {
					got = append(got, table+" "+string(key))
				}
			}
			return nil
		})
		if err := errors.Join(err, db.Close()); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
}

func TestNoMinionStartsWithoutWhatItsLogMayHold(t *testing.T) {
	if err := repairDB(nil, []boltfile.Loss{{Table: boltfile.Meta, Key: []byte("wal")}}); !errors.Is(err, boltfile.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
