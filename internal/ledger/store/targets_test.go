package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/target"
)

func TestCandidatesFollowKeysGrainsAndPillars(t *testing.T) {
	s, err := NewSimulation(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.dir = t.TempDir()
	parsed, err := target.Parse("G@role:db or I@role:db", "compound", nil)
	if err != nil {
		t.Fatal(err)
	}
	describe := func(state *State) string {
		var ids []string
		for m := range state.Candidates(parsed) {
			ids = append(ids, m.ID)
		}
		return strings.Join(ids, " ") + "/" + state.AwaitingPillar()
	}
	s.Go(func(tx *Tx) {
		for i := range 20 {
			tx.Append(record.Cause{}, &record.Key{ID: fmt.Sprint("other", i), Public: "k", State: record.Accepted})
		}
	})
	db, web := value.NewDict("role", "db"), value.NewDict("role", "web")
	for i, c := range []struct {
		sender string
		body   record.Body
		want   string
	}{
		{"", &record.Key{ID: "b", Public: "k", State: record.Pending}, "/"},
		{"b", &record.Grains{Grains: db}, "/"},
		{"", &record.Key{ID: "b", Public: "k", State: record.Accepted}, "b/"},
		{"", &record.Key{ID: "a", Public: "k", State: record.Accepted, Imported: true}, "b/a"},
		{"a", &record.Pillar{Pillar: db}, "a b/"},
		{"b", &record.Grains{Grains: web}, "a/"},
		{"", &record.Key{ID: "a", Public: "k", State: record.Rejected}, "/"},
		{"", &record.Key{ID: "a", Public: "k", State: record.Accepted, Imported: true}, "/a"},
		{"a", &record.Grains{Grains: db}, "a/a"},
		{"", &record.Key{ID: "a", State: record.Deleted}, "/"},
	} {
		s.Go(func(tx *Tx) { tx.AppendRecord(&record.Record{Sender: c.sender, Body: c.body}) })
		if _, err := s.Commit(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := s.checkpointNow(); err != nil {
			t.Fatal(err)
		}
		loaded, err := from(s.dir, s.db)
		if err != nil {
			t.Fatal(err)
		}
		if got, reloaded := describe(&s.state), describe(&loaded.state); got != c.want || reloaded != c.want {
			t.Errorf("after change %d: got %q, and %q from the checkpoint, want %q", i, got, reloaded, c.want)
		}
	}
}
