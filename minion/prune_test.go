package minion

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/minion/outbox"
)

func TestAnIDFromFarAheadPrunesOneDay(t *testing.T) {
	db, err := outbox.Open(filepath.Join(t.TempDir(), "minion.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var jids, kept []string
	for day := 1; day <= 10; day++ {
		jids = append(jids, fmt.Sprintf("203001%02d120000000000", day))
	}
	jids = append(jids, "20400101120000000000")
	err = db.Commit(func(tx *boltfile.Tx) (err error) {
		r, done := &runner{}, tx.Table("ids")
		for _, jid := range jids {
			err = errors.Join(err, done.Put([]byte(jid), []byte{1}), r.prune(done, jid))
		}
		for key := range done.From(nil) {
			kept = append(kept, string(key))
		}
		return err
	})
	if want := jids[len(jids)-1-doneDays:]; err != nil || !slices.Equal(kept, want) {
		t.Errorf("got %v and %v, want %v", kept, err, want)
	}
}
