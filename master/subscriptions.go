package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// pageBytes is the size at which a page takes no further frame, and pageTime how long it is filled from history.
	pageBytes = 256 << 10
	pageTime  = 250 * time.Millisecond
)

func (m *master) wireSubscriptions() error {
	m.observers = append(m.observers, m.observeListeners)
	bus.Handle(m.bus, wire.Follow, bus.Commands|bus.Anywhere, func(ctx context.Context, _ bus.Peer, cursor wire.Cursor) (wire.Page, error) {
		// Where a subscription begins and ends must not depend on how far this member lags.
		if m.bus.Role() == bus.Following && (cursor.Latest || cursor.Since != 0) && m.bus.Status().Problem == "" {
			if err := m.bus.CatchUp(ctx); err != nil {
				return wire.Page{}, err
			}
		}
		return m.follow(ctx, cursor)
	})
	bus.Handle(m.bus, wire.Remember, bus.Commands|bus.Patient, m.remember)
	bus.Handle(m.bus, wire.Forget, bus.Commands, m.forget)
	bus.Handle(m.bus, wire.Bookmarks, bus.Commands, m.bookmarks)
	bus.Handle(m.bus, wire.Subscribers, bus.Commands, func(ctx context.Context, _ bus.Peer, _ wire.Nothing) ([]wire.Subscriber, error) {
		return m.subscribers(ctx)
	})
	bus.Handle(m.bus, wire.Why, bus.Commands, m.why)
	return m.Store.View(m.setListeners)
}

func (m *master) observeListeners(tx *store.Tx, r *record.Record) {
	if _, ok := r.Body.(*record.Listener); ok {
		tx.After(func() { m.setListeners(tx.State) })
	}
}

func (m *master) setListeners(s *store.State) {
	var keys []string
	for _, listener := range s.Listeners.All() {
		if !listener.Suspended {
			keys = append(keys, listener.Public)
		}
	}
	if err := m.bus.SetListeners(keys, m.follow); err != nil {
		m.options.Log.Error("cannot disconnect a revoked listener", "cause", err)
	}
}

// follow returns the next events. The cursor is the subscriber's own, so one that stalls costs the master nothing.
func (m *master) follow(ctx context.Context, cursor wire.Cursor) (page wire.Page, err error) {
	chosen, err := m.eventFilter(cursor)
	if err != nil {
		return page, err
	}
	switch page.After = cursor.After; {
	case cursor.Latest:
		page.After = m.Store.Latest()
		return wire.Page{After: page.After, End: page.After}, nil
	case cursor.Since != 0:
		if page.After, err = m.Store.Seek(ctx, cursor.Since); err != nil {
			return page, err
		}
		cursor.NoWait = true
	}
	poll, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	if m.cluster != nil && page.After > m.Store.Latest() { // the cursor may come from a member that is further on
		if err := m.bus.CatchUp(ctx); err != nil {
			return page, err
		}
	}
	for size, began := 0, time.Now(); ; {
		page.End = m.Store.Latest()
		if page.After == page.End && (size > 0 || cursor.NoWait) || size >= pageBytes || size > 0 && time.Since(began) > pageTime {
			return page, nil
		}
		records, err := m.Store.Read(poll, page.After)
		gap := new(store.Gap)
		switch isGap := errors.As(err, &gap); {
		case isGap && gap.Damaged && cursor.Since != 0: // the next request, which has a position, is told
			return page, nil
		case isGap && size == 0:
			if page.Gap = gap.Damaged || page.After != 0 && cursor.Since == 0; page.Gap {
				return wire.Page{After: gap.First - 1, End: page.End, Gap: true, Damaged: gap.Damaged}, nil
			}
			page.After = gap.First - 1
		case isGap, err != nil && poll.Err() != nil && ctx.Err() == nil:
			return page, nil
		case err != nil:
			return page, err
		}
		for _, r := range records {
			if event, ok := chosen(r); ok {
				page.Events, size = append(page.Events, event), size+len(event.Tag)+wire.Size(event.Data)
			}
			page.After = r.Seq
		}
	}
}

// eventFilter returns what picks a cursor's events. A condition sees them masked, so that it cannot probe a secret, and
// an event for which it cannot be evaluated does not match.
func (m *master) eventFilter(cursor wire.Cursor) (func(*record.Record) (wire.Logged, bool), error) {
	var where *condition.Expr
	if cursor.Where != "" {
		var err error
		if where, err = condition.Compile(cursor.Where, "tag", "data", "id", "grains"); err != nil {
			return nil, fmt.Errorf("the condition %w", err)
		}
	}
	return func(r *record.Record) (event wire.Logged, ok bool) {
		if tag := r.Tag(); tag == "" || cursor.Tag != "" && !glob.Match(cursor.Tag, tag) {
			return event, false
		}
		event = r.Event()
		event.Data = value.Mask(event.Data).(*value.Dict)
		if where == nil {
			return event, true
		}
		variables := value.NewDict("tag", event.Tag, "data", event.Data, "id", event.Sender)
		if where.Uses("grains") {
			_ = m.Store.View(func(s *store.State) { // a master that is stopping answers no request
				if known := s.Minions.Get(event.Sender); known != nil {
					variables.Set("grains", value.Mask(known.Grains))
				}
			})
		}
		ok, _ = where.Bool(variables)
		return event, ok
	}, nil
}

func (m *master) remember(_ context.Context, _ bus.Peer, mark wire.Bookmark) (wire.Nothing, error) {
	if err := wire.CheckID(mark.Name); err != nil {
		return wire.Nothing{}, fmt.Errorf("a cursor is named as a minion is, and %w", err)
	}
	return wire.Nothing{}, m.Store.Do(func(tx *store.Tx) error {
		// A position only advances, so a request that arrives twice cannot take it back.
		if kept := tx.Bookmarks.Get(mark.Name); kept == nil || kept.After < mark.After {
			tx.Append(record.Cause{}, &record.Bookmark{Bookmark: mark})
		}
		return nil
	})
}

func (m *master) forget(_ context.Context, _ bus.Peer, name string) (wire.Nothing, error) {
	return wire.Nothing{}, m.Store.Do(func(tx *store.Tx) error {
		if tx.Bookmarks.Get(name) == nil {
			return fmt.Errorf("there is no cursor %q", name)
		}
		tx.Append(record.Cause{}, &record.Bookmark{Bookmark: wire.Bookmark{Name: name}, Dropped: true})
		return nil
	})
}

func (m *master) bookmarks(context.Context, bus.Peer, wire.Nothing) (marks []wire.Bookmark, err error) {
	err = m.Store.View(func(s *store.State) {
		for _, name := range s.Bookmarks.Keys() {
			marks = append(marks, *s.Bookmarks.Get(name))
		}
	})
	return marks, err
}
