package store

import (
	"context"
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// watchedLog calls during in each append.
type watchedLog struct {
	sliceLog
	during func()
}

func (l *watchedLog) Append(ctx context.Context, after uint64, frame []byte) (uint64, error) {
	l.during()
	return l.sliceLog.Append(ctx, after, frame)
}

func TestAKeyIsCheckedWithoutWaitingForOtherCommits(t *testing.T) {
	log := &watchedLog{during: func() {}}
	s, minion := replayed(t, t.TempDir(), log), wire.MinionCaller("a", "key")
	commitNow(t, s, &record.Key{ID: "a", Public: "key", State: record.Accepted})
	if !s.IsAccepted(minion) || s.IsAccepted(wire.MinionCaller("a", "other")) {
		t.Fatal("the accepted key is not told from another")
	}
	log.during = func() { // in the writer's goroutine, so a wait would never end
		if !s.IsAccepted(minion) {
			t.Error("the key is refused during a commit")
		}
	}
	commitNow(t, s, &record.Tick{})
	log.during = func() {}
	commitNow(t, s, &record.Key{ID: "a", State: record.Deleted})
	if s.IsAccepted(minion) {
		t.Error("a deleted key is accepted")
	}
}

func TestCheckpointOfRowsThatCameAndWent(t *testing.T) {
	dir, log := t.TempDir(), &sliceLog{}
	s := replayed(t, dir, log)
	put := func(id string) record.Body { return &record.Key{ID: id, Public: "key", State: record.Accepted} }
	remove := func(id string) record.Body { return &record.Key{ID: id, State: record.Deleted} }
	commitNow(t, s, put("saved"), put("twice"), put("back"))
	noError(t, s.checkpointNow())
	commitNow(t, s, put("saved"), remove("saved"), remove("twice"), put("twice"), remove("twice"), remove("back"), put("back"),
		put("brief"), remove("brief"), put("new"), remove("new"), put("new"))
	noError(t, s.checkpointNow())
	s, err := s.Reopen()
	noError(t, err)
	if got := s.state.Keys.Keys(); !slices.Equal(got, []string{"back", "new"}) {
		t.Errorf("the checkpoint has %q", got)
	}
}
