package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// subscribers returns how far each named subscriber and event returner has read.
func (m *master) subscribers(ctx context.Context) ([]wire.Subscriber, error) {
	var all []wire.Subscriber
	err := m.Store.View(func(s *store.State) {
		for _, name := range s.Bookmarks.Keys() {
			all = append(all, wire.Subscriber{Bookmark: *s.Bookmarks.Get(name)})
		}
	})
	for i := 0; i < len(all) && err == nil; i++ {
		err = m.findUnread(ctx, &all[i])
	}
	return all, err
}

// findUnread fills in what lies between a subscriber's position and the end of the log.
func (m *master) findUnread(ctx context.Context, s *wire.Subscriber) error {
	end := m.Store.Latest()
	s.Behind = end - min(s.After, end)
	for s.Lost < s.Behind {
		records, err := m.Store.Read(ctx, s.After+s.Lost)
		if gap := new(store.Gap); errors.As(err, &gap) {
			s.Lost = gap.First - 1 - s.After
			continue
		} else if err != nil {
			return err
		}
		s.Oldest, s.OldestInLog = records[0].Wall(), records[0].Time
		break
	}
	return nil
}

// unreadSince returns the time of the oldest record that some subscriber has yet to read, if that is before a limit.
func (m *master) unreadSince(limit int64) (int64, error) {
	all, err := m.subscribers(m.ctx)
	for _, s := range all {
		if s.Oldest != 0 {
			limit = min(limit, s.OldestInLog)
		}
	}
	return limit, err
}

// reportLosses announces the subscribers whose unread records the log has just lost. One that stays where it is is
// announced once, however much more it loses.
func (r *retention) reportLosses(before []wire.Subscriber) error {
	after, err := r.subscribers(r.ctx)
	if err != nil {
		return err
	}
	known := map[wire.Bookmark]uint64{}
	for _, s := range before {
		known[s.Bookmark] = s.Lost
	}
	for _, s := range after {
		earlier := known[s.Bookmark]
		if s.Lost <= earlier {
			continue
		}
		r.metrics.unreadRemoved.Add(s.Lost - earlier)
		if earlier > 0 {
			continue
		}
		from, to := s.After+1, s.After+s.Lost
		r.options.Log.Error("max_storage has removed records that a subscriber has not read", "name", s.Name, "from", from, "to", to)
		event := &record.Event{Name: "natron/retention/lost", Fields: value.NewDict("name", s.Name, "from", from, "to", to)}
		r.Store.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, event) })
	}
	return nil
}

// subscriberWarnings names the subscribers that have lost records, or for which the log is kept beyond its time.
func (m *master) subscriberWarnings(ctx context.Context) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	all, _ := m.subscribers(ctx) // a member that cannot read the log still has a status
	for _, s := range all {
		var what string
		switch keep := *m.fleet.KeepEvents; {
		case s.Lost > 0:
			what = fmt.Sprintf("has lost %d records that it had not read", s.Lost)
		case s.Oldest != 0 && keep > 0 && m.Store.Folded().Time-s.OldestInLog > keep.Microseconds():
			what = "has not read the events since " + wire.Stamp(s.Oldest) + ", so they are kept beyond their time"
		default:
			continue
		}
		warnings = append(warnings, fmt.Sprintf("the subscriber %s %s; if it is gone, run: natron event cursors --drop %[1]s", s.Name, what))
	}
	return warnings
}

func (m *master) describeSubscribers(ctx context.Context, e *exposition) error {
	all, err := m.subscribers(ctx)
	behind, lost := map[string]int{}, map[string]int{}
	for _, s := range all {
		behind[s.Name], lost[s.Name] = int(s.Behind), int(s.Lost)
	}
	e.counts("natron_subscriber_unread_records", "gauge", "Records that a named subscriber or an event returner has not read.", "name", behind)
	e.counts("natron_subscriber_lost_records", "gauge", "Unread records of a subscriber that are no longer kept.", "name", lost)
	return err
}
