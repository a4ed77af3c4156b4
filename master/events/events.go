// Package events serves subscriptions to events, named cursors, and the causes and effects of a record.
package events

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// pageBytes is the size at which a page takes no further frame, and pageTimeout how long it is filled from history.
	pageBytes   = 256 << 10
	pageTimeout = 250 * time.Millisecond
)

// Replica is this master as a member of its cluster.
type Replica interface {
	// CatchUp waits until this member has folded all that the leader has committed.
	CatchUp(ctx context.Context) error
	// Following reports whether another member leads and can be reached.
	Following() bool
}

// Service reads events from the log.
type Service struct {
	store   *store.Store
	replica Replica
}

// New returns the service for one term.
func New(st *store.Store, replica Replica) *Service {
	return &Service{store: st, replica: replica}
}

// Follow is Next for a subscription that may begin with this request. Where it begins and ends must not depend on how
// far this member lags.
func (s *Service) Follow(ctx context.Context, cursor wire.Cursor) (wire.Page, error) {
	if (cursor.Latest || cursor.Since != 0) && s.replica.Following() {
		if err := s.replica.CatchUp(ctx); err != nil {
			return wire.Page{}, err
		}
	}
	return s.Next(ctx, cursor)
}

// Next returns the next events. The cursor is the subscriber's own, so one that stalls costs the master nothing.
func (s *Service) Next(ctx context.Context, cursor wire.Cursor) (page wire.Page, err error) {
	chosen, err := NewFilter(s.store, cursor)
	if err != nil {
		return page, err
	}
	page.After = cursor.After
	switch {
	case cursor.Latest:
		page.After = s.store.Latest()
		return wire.Page{After: page.After, End: page.After}, nil
	case cursor.Since != 0:
		if page.After, err = s.store.Seek(ctx, cursor.Since); err != nil {
			return page, err
		}
		cursor.NoWait = true
	}
	timeout, passed := pollTimeout(cursor.Until)
	poll, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if page.After > s.store.Latest() { // the cursor may come from a member that is further on
		if err := s.replica.CatchUp(ctx); err != nil {
			return page, err
		}
	}
	keep := skimmer(cursor)
	for size, began := 0, time.Now(); ; {
		page.End = s.store.Latest()
		page.Ended = passed && page.After == page.End
		if page.Ended || page.After == page.End && (size > 0 || cursor.NoWait) || size >= pageBytes || size > 0 && time.Since(began) > pageTimeout {
			return page, nil
		}
		records, last, err := s.store.Skim(poll, page.After, keep)
		gap := new(store.Gap)
		switch isGap := errors.As(err, &gap); {
		case isGap && gap.Damaged && cursor.Since != 0: // the next request, which has a position, is told
			return page, nil
		case isGap && size == 0:
			page.Gap = gap.Damaged || page.After != 0 && cursor.Since == 0
			if page.Gap {
				return wire.Page{After: gap.First - 1, End: page.End, Gap: true, Damaged: gap.Damaged}, nil
			}
			page.After = gap.First - 1
		case isGap, err != nil && poll.Err() != nil && ctx.Err() == nil:
			return page, nil
		case err != nil:
			return page, err
		}
		for _, r := range records {
			if cursor.Until != 0 && r.Wall() > cursor.Until {
				page.Ended = true
				return page, nil
			}
			if event, ok, _ := chosen(r); ok {
				page.Events = append(page.Events, event)
				size += len(event.Tag) + wire.Size(event.Data)
			}
			page.After = r.Seq
		}
		page.After = max(page.After, last)
	}
}

// skimmer returns what leaves the records with other tags undecoded, or nil. An end in time needs every record's time.
func skimmer(cursor wire.Cursor) func(record.Encoded) bool {
	if strings.Trim(cursor.Tag, "*") == "" || cursor.Until != 0 {
		return nil
	}
	wanted := tagMatcher(cursor.Tag)
	return func(e record.Encoded) bool { return e.MayMatch(wanted) }
}

// pollTimeout returns how long a request may wait for events, and whether the time of the last that it wants has passed.
func pollTimeout(until int64) (timeout time.Duration, passed bool) {
	left := time.UnixMicro(until).Sub(clock.Now())
	if until == 0 || left <= 0 {
		return wire.PollTimeout, until != 0
	}
	return min(left, wire.PollTimeout), false
}

// Filter returns a record's event, masked, and whether it is wanted. One for which the condition fails is not.
type Filter func(*record.Record) (event wire.Logged, ok bool, err error)

// NewFilter returns what picks a cursor's events. A condition sees them masked, so that it cannot probe a secret. The
// store is not used before the filter is.
func NewFilter(st *store.Store, cursor wire.Cursor) (Filter, error) {
	var where *condition.Expr
	if cursor.Where != "" {
		var err error
		if where, err = condition.Compile(cursor.Where, "tag", "data", "id", "user", "grains"); err != nil {
			return nil, fmt.Errorf("the condition %w", err)
		}
	}
	return func(r *record.Record) (event wire.Logged, ok bool, err error) {
		if tag := r.Tag(); tag == "" || cursor.Tag != "" && !glob.Match(cursor.Tag, tag) {
			return event, false, nil
		}
		if cursor.User != "" && !wire.MatchUser(cursor.User, r.By()) {
			return event, false, nil
		}
		event = r.Event()
		event.Data = value.Mask(event.Data).(*value.Dict)
		if where == nil {
			return event, true, nil
		}
		variables := value.NewDict("tag", event.Tag, "data", event.Data, "id", event.Sender, "user", event.User)
		if where.Uses("grains") {
			_ = st.View(func(state *store.State) { // a master that is stopping answers no request
				if known := state.Minions.Get(event.Sender); known != nil {
					variables.Set("grains", value.Mask(known.Grains))
				}
			})
		}
		ok, err = where.Bool(variables)
		return event, ok, err
	}, nil
}
