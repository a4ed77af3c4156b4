package store

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// leading runs a store's writer until the test ends. The channel gets what Lead returns.
func leading(t *testing.T, log Log, leader Leader) (*Store, <-chan error) {
	s := replayed(t, t.TempDir(), log)
	ctx, stop := context.WithCancel(context.Background())
	ended, returned := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(returned)
		ended <- s.Lead(ctx, leader)
	}()
	t.Cleanup(func() {
		stop()
		<-returned
	})
	return s, ended
}

func send(s *Store, tag string, data any) error {
	return s.Do(func(tx *Tx) error {
		tx.Append(record.Cause{}, &record.Event{Name: tag, Fields: value.NewDict("v", data)})
		return nil
	})
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one with %q", err, part)
	}
}

func TestAProposalThatBreaksOffFailsItsOwnCaller(t *testing.T) {
	log := &sliceLog{}
	s, _ := leading(t, log, Leader{})
	cycle := value.NewList()
	cycle.Items = []any{cycle, cycle}
	wantError(t, send(s, "function", func() {}), "the event cannot be stored")
	wantError(t, send(s, "cycle", cycle), "nested more than")
	wantError(t, s.Do(func(*Tx) error { panic("a bug") }), "a bug")
	noError(t, s.Do(func(tx *Tx) error {
		tx.Append(record.Cause{}, &record.Event{Name: "before"})
		wantError(t, tx.TryAppend(record.Cause{}, &record.ScheduleTurn{Name: strings.Repeat("x", 40_000)}), "has 40000 bytes")
		wantError(t, tx.TryAppend(record.Cause{}, &record.Listener{Public: "a key"}), "has 0 bytes")
		wantError(t, tx.TryAppend(record.Cause{}, &record.Event{Fields: value.NewDict("v", cycle)}), "nested more than")
		tx.Append(record.Cause{}, &record.Event{Name: "after"})
		return nil
	}))

	records, err := replayed(t, t.TempDir(), log).Read(t.Context(), 0)
	noError(t, err)
	if len(records) != 2 || records[0].Tag() != "before" || records[1].Tag() != "after" || records[1].Seq != 2 {
		t.Errorf("the log holds %+v, want the two events that could be stored", records)
	}
}

func TestAPanicInAnObserverOrAnEffectSparesTheOthers(t *testing.T) {
	var failures, effects int
	s, _ := leading(t, &sliceLog{}, Leader{
		Failed: func(error) { failures++ },
		Observers: []Observer{
			func(tx *Tx, _ *record.Record) {
				tx.After(func() { panic("in an effect") })
				panic("in an observer")
			},
			func(tx *Tx, _ *record.Record) { tx.After(func() { effects++ }) },
		},
	})
	noError(t, send(s, "first", nil))
	noError(t, send(s, "second", nil))
	if failures != 4 || effects != 2 {
		t.Errorf("%d failures and %d effects, want 4 and 2", failures, effects)
	}
}

func TestAFoldThatBreaksOffEndsTheTermAndStoresNothing(t *testing.T) {
	log := &sliceLog{}
	s, ended := leading(t, log, Leader{Failed: func(error) {}})
	err := s.Do(func(tx *Tx) error {
		_ = tx.TryAppend(record.Cause{}, &record.Reacted{Rule: "a rule with no reaction"})
		return nil
	})
	if !errors.Is(err, ErrStopped) {
		t.Errorf("the caller got %v", err)
	}
	wantError(t, <-ended, "cannot apply the reacted record 1")
	if err := s.View(func(*State) {}); !errors.Is(err, ErrStopped) {
		t.Errorf("a reader got %v", err)
	}
	if noError(t, s.Close()); len(log.frames) != 0 {
		t.Errorf("the log has %d frames", len(log.frames))
	}
}
