package store

import (
	"compress/gzip"
	"os"
	"reflect"
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
)

// Never write testdata/format2-salt.db.gz again: add a file for a new format.
func TestAStoredCheckpointWithSaltsMinionsOpensWhole(t *testing.T) {
	archive, err := os.Open("testdata/format2-salt.db.gz")
	noError(t, err)
	defer archive.Close()
	checkpoint, err := gzip.NewReader(archive)
	noError(t, err)
	s, err := replayed(t, t.TempDir(), &sliceLog{}).Adopt(checkpoint)
	noError(t, err)
	defer s.Close()

	job := s.state.Jobs.Get("20270102104500000001")
	got := []any{s.state.SaltIdentity(), s.state.Keys.Get("web1"), s.state.NextKeys.Get("web1"), job.Sent}
	want := []any{
		&record.SaltIdentity{PrivateKey: "private", PublicKey: "public", Secret: []byte{1, 2, 3}, Generated: true},
		&record.Key{ID: "web1", Public: "old", State: record.Accepted, Imported: true},
		&record.NextKey{ID: "web1", Public: "new", Until: 1_800_000_000},
		map[string]bool{"web1": true},
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Errorf("got %+v, want %+v", got[i], want[i])
		}
	}
}
