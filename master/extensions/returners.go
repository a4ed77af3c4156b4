package extensions

import (
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// An event returner stores its position when it has skipped so many records, or those of so long a time. Retention
// takes what lies beyond the stored position for unread.
const (
	bookmarkLag   = 10_000
	bookmarkDelay = time.Second
)

// eventReturner gives the log's events to a returner, each at least once and in order.
type eventReturner struct {
	*Service
	name string
	mark wire.Bookmark
}

func (r *eventReturner) wants(tag string) bool {
	matches := func(pattern string) bool { return glob.Match(pattern, tag) }
	return tag != "" && (len(r.options.Whitelist) == 0 || slices.ContainsFunc(r.options.Whitelist, matches)) && !slices.ContainsFunc(r.options.Blacklist, matches)
}

func (r *eventReturner) run() error {
	env := r.host.Env("", "")
	for stored, storedAt := r.mark.After, r.store.Folded().Time; ; {
		records, err := r.store.Read(r.tasks.Context(), r.mark.After)
		if gap := new(store.Gap); errors.As(err, &gap) {
			r.log.Error("an event returner has missed events", "name", r.name, "cause", err)
			r.mark.After = gap.First - 1
			continue
		} else if err != nil {
			return err
		}
		var events []any
		for _, entry := range records {
			if r.wants(entry.Tag()) {
				events = append(events, runners.EventForPython(entry))
			}
		}
		if events != nil {
			if _, err := env.CallCustom(r.tasks.Context(), "returners", r.name+".event_return", fn.Call(events)); err != nil {
				return err
			}
		}
		last := records[len(records)-1]
		// Bookmarks alone are no reason for another, or returners would keep each other writing.
		_, idle := last.Body.(*record.Bookmark)
		overdue := !idle && last.Time-storedAt > bookmarkDelay.Microseconds()
		r.mark.After = last.Seq
		if events != nil || overdue || r.mark.After-stored > bookmarkLag {
			mark := &record.Bookmark{Bookmark: r.mark}
			r.store.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, mark) })
			stored, storedAt = last.Seq, last.Time
		}
	}
}
