package events

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Remember stores how far a named subscriber has read.
func (s *Service) Remember(_ context.Context, mark wire.Bookmark) (wire.Nothing, error) {
	if err := wire.CheckID(mark.Name); err != nil {
		return wire.Nothing{}, fmt.Errorf("a cursor is named as a minion is, and %w", err)
	}
	return wire.Nothing{}, s.store.Do(func(tx *store.Tx) error {
		// A position only advances, so a request that arrives twice cannot take it back.
		if kept := tx.Bookmarks.Get(mark.Name); kept == nil || kept.After < mark.After {
			tx.Append(record.Cause{}, &record.Bookmark{Bookmark: mark})
		}
		return nil
	})
}

// Forget drops a named cursor.
func (s *Service) Forget(_ context.Context, name string) (wire.Nothing, error) {
	return wire.Nothing{}, s.store.Do(func(tx *store.Tx) error {
		if tx.Bookmarks.Get(name) == nil {
			return fmt.Errorf("there is no cursor %q", name)
		}
		tx.Append(record.Cause{}, &record.Bookmark{Bookmark: wire.Bookmark{Name: name}, Dropped: true})
		return nil
	})
}

// Bookmarks returns the named cursors.
func (s *Service) Bookmarks(context.Context, wire.Nothing) (marks []wire.Bookmark, err error) {
	err = s.store.View(func(state *store.State) {
		for _, name := range state.Bookmarks.Keys() {
			marks = append(marks, *state.Bookmarks.Get(name))
		}
	})
	return marks, err
}

// Subscribers returns how far each named subscriber and event returner has read.
func (s *Service) Subscribers(ctx context.Context) ([]wire.Subscriber, error) {
	var all []wire.Subscriber
	err := s.store.View(func(state *store.State) {
		for _, name := range state.Bookmarks.Keys() {
			all = append(all, wire.Subscriber{Bookmark: *state.Bookmarks.Get(name)})
		}
	})
	for i := 0; i < len(all) && err == nil; i++ {
		err = s.FindUnread(ctx, &all[i])
	}
	return all, err
}

// FindUnread fills in what lies between a subscriber's position and the end of the log.
func (s *Service) FindUnread(ctx context.Context, sub *wire.Subscriber) error {
	end := s.store.Latest()
	sub.Behind = end - min(sub.After, end)
	for sub.Lost < sub.Behind {
		records, err := s.store.Read(ctx, sub.After+sub.Lost)
		if gap := new(store.Gap); errors.As(err, &gap) {
			sub.Lost = gap.First - 1 - sub.After
			continue
		} else if err != nil {
			return err
		}
		sub.Oldest, sub.OldestInLog = records[0].Wall(), records[0].Time
		break
	}
	return nil
}

// UnreadSince returns the time of the oldest record that some subscriber has yet to read, if that is before a limit.
func (s *Service) UnreadSince(ctx context.Context, limit int64) (int64, error) {
	all, err := s.Subscribers(ctx)
	for _, sub := range all {
		if sub.Oldest != 0 {
			limit = min(limit, sub.OldestInLog)
		}
	}
	return limit, err
}

// Warnings names the subscribers that have lost records, or for which the log is kept beyond its time.
func (s *Service) Warnings(ctx context.Context, keep time.Duration) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	all, _ := s.Subscribers(ctx) // a member that cannot read the log still has a status
	for _, sub := range all {
		var what string
		switch {
		case sub.Lost > 0:
			what = fmt.Sprintf("has lost %d records that it had not read", sub.Lost)
		case sub.Oldest != 0 && keep > 0 && s.store.Folded().Time-sub.OldestInLog > keep.Microseconds():
			what = "has not read the events since " + wire.Stamp(sub.Oldest) + ", so they are kept beyond their time"
		default:
			continue
		}
		warnings = append(warnings, fmt.Sprintf("the subscriber %s %s; if it is gone, run: natron event cursors --drop %[1]s", sub.Name, what))
	}
	return warnings
}
