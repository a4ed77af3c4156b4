package connect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/events"
)

const (
	// A batch grows from firstBatch to maxBatch events while it takes less than batchTime, and shrinks when it takes more.
	// So a fast sink gets large ones, and a slow one has little to repeat after a crash.
	firstBatch = 8
	maxBatch   = 4096
	batchTime  = 500 * time.Millisecond
	// batchBytes is the size at which no more of the log is read for a batch.
	batchBytes = 4 << 20
	// sendTimeout ends a call of a sink whose server has fallen silent, if the driver has no shorter limit.
	sendTimeout = 5 * time.Minute
	// maxWait bounds the wait that a server may ask for.
	maxWait = time.Hour
)

// sinkRunner gives the log's events to one sink, in order and each at least once. One goroutine uses it.
type sinkRunner struct {
	entry[Sink, sinkOptions]
	master Master
	// id is the sink's in ViaHeader.
	id     string
	filter events.Filter
	cursor *cursor
	health *health
	log    *slog.Logger

	// read is the last seq that was read, and pending holds the events up to there that are still to be sent.
	read      uint64
	pending   []Event
	batchSize int
	pauses    backoff
	// loggedRefusal is the cause that was last logged for a refused event.
	loggedRefusal string
}

// run opens the sink again after each failure, until the term ends.
func (r *sinkRunner) run() {
	ctx := r.master.Tasks.Context()
	r.read = r.cursor.after.Load()
	for {
		err := panics.Catch(func() error { return r.serve(ctx) })
		if ctx.Err() != nil || errors.Is(err, store.ErrStopped) {
			return
		}
		if err = r.endpoint.Scrub(err); r.health.fail(Down, err) {
			r.log.Error("a sink is down, and is tried again", "cause", errorText(err))
		}
		// A sink that is down holds the log only from the first event that it wants. serve meets any error of this again.
		_ = panics.Catch(func() error { return r.fill(ctx) })
		if clock.Sleep(ctx, r.pauses.next()) != nil {
			return
		}
	}
}

// serve opens the sink and feeds it until it fails.
func (r *sinkRunner) serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sink, err := r.endpoint.Open(ctx, r.setup(), r.master.Resolve)
	if err != nil {
		return err
	}
	defer sink.Close()
	for ctx.Err() == nil {
		if err = r.fill(ctx); err != nil {
			return err
		}
		switch {
		case len(r.pending) == 0:
			r.works()
			err = r.master.Store.Reach(ctx, r.read+1)
		case r.pending[0].whenErr != nil:
			err = r.refuse(leading(r.pending, Event.whenFailed), func(e Event) error { return e.whenErr })
		default:
			err = r.send(ctx, sink)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *sinkRunner) works() {
	r.pauses.reset()
	if r.health.up() {
		r.log.Warn("a sink is up again")
	}
}

// fill reads the log until there is a batch or nothing more. It does not wait for new records.
func (r *sinkRunner) fill(ctx context.Context) error {
	if len(r.pending) > 0 {
		return nil
	}
	for size, end := 0, r.master.Store.Latest(); r.read < end && len(r.pending) < r.batchSize && size < batchBytes; {
		records, err := r.master.Store.Read(ctx, r.read)
		if gap := new(store.Gap); errors.As(err, &gap) {
			r.skip(gap)
			continue
		} else if err != nil {
			return err
		}
		for _, entry := range records {
			if event, ok := r.take(entry); ok {
				r.pending = append(r.pending, event)
				size += wire.Size(event.Data)
			}
			r.read = entry.Seq
		}
		switch {
		case len(r.pending) > 0:
			r.cursor.after.Store(r.pending[0].Seq - 1)
		case slices.ContainsFunc(records, isNoBookmark):
			r.cursor.advance(r.read, skipInterval)
		default: // bookmarks alone are no reason for another, or an idle master would write for ever
			r.cursor.after.Store(r.read)
		}
	}
	return nil
}

func isNoBookmark(entry *record.Record) bool {
	_, is := entry.Body.(*record.Bookmark)
	return !is
}

// skip passes over records that are gone. A sink that begins with the oldest has missed none.
func (r *sinkRunner) skip(gap *store.Gap) {
	if r.read != 0 || gap.Damaged {
		r.log.Error("a sink has missed records", "cause", gap)
		r.health.update(func(s *Status) { s.setError(gap) })
	}
	r.read = gap.First - 1
	r.done(0)
}

func (e Event) whenFailed() bool { return e.whenErr != nil }

// leading returns the first events, for as long as they pass a test.
func leading(events []Event, test func(Event) bool) []Event {
	if end := slices.IndexFunc(events, func(e Event) bool { return !test(e) }); end >= 0 {
		return events[:end]
	}
	return events
}

// send makes one call of the sink. It returns an error if the sink has to be opened again.
func (r *sinkRunner) send(ctx context.Context, sink Sink) error {
	batch := leading(r.pending[:min(len(r.pending), r.batchSize)], func(e Event) bool { return !e.whenFailed() })
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	sent, err := sink.Send(limited, batch)
	if sent < 0 || sent > len(batch) || sent < len(batch) && err == nil {
		return fmt.Errorf("the driver took %d of %d events, and gave no cause", sent, len(batch))
	}
	if sent > 0 {
		r.resize(sent, time.Since(began))
		r.health.update(func(s *Status) { s.Events += int64(sent) })
		r.done(sent)
		r.pauses.reset()
	}
	refused, busy := new(RefusedError), new(BusyError)
	switch {
	case err == nil:
		r.works()
	case errors.As(err, &refused) && sent < len(batch) && limited.Err() == nil:
		r.works()
		return r.refuse(r.pending[:1], func(Event) error { return r.endpoint.Scrub(err) })
	case errors.As(err, &busy):
		r.health.fail(Throttled, r.endpoint.Scrub(err))
		return clock.Sleep(ctx, max(min(busy.Wait, maxWait), r.pauses.next()))
	}
	return err
}

func (r *sinkRunner) resize(sent int, took time.Duration) {
	switch {
	case took > batchTime:
		r.batchSize = max(1, sent/2)
	case sent == r.batchSize:
		r.batchSize = min(2*sent, maxBatch)
	}
}

// done takes the first events out of those pending, and moves the cursor up to the next.
func (r *sinkRunner) done(count int) {
	clear(r.pending[:count])
	r.pending = r.pending[count:]
	if len(r.pending) == 0 {
		r.cursor.advance(r.read, saveInterval)
	} else {
		r.cursor.advance(r.pending[0].Seq-1, saveInterval)
	}
}

// refuse reports the first pending events, and skips them in the same commit. A report gets no report of its own, nor does
// what has come back through a source, which may be one. So sinks cannot keep each other busy.
func (r *sinkRunner) refuse(first []Event, causeOf func(Event) error) error {
	var reports []*record.Record
	for _, event := range first {
		if !isReport(event.Tag) && earlierSinks(event.Logged) == "" {
			fields := value.NewDict("sink", r.name, "seq", event.Seq, "tag", value.Marked(event.Tag, value.Event),
				"error", value.Marked(errorText(causeOf(event)), value.Event))
			reports = append(reports, &record.Record{Cause: event.Record.Effect(), Body: &record.Event{Name: refusedTag(r.name), Fields: fields}})
		}
	}
	last := first[len(first)-1]
	if len(reports) > 0 {
		err := r.master.Store.Do(func(tx *store.Tx) error {
			for _, report := range reports {
				tx.Append(report.Cause, report.Body)
			}
			r.cursor.write(tx, last.Seq)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if cause := errorText(causeOf(last)); cause != r.loggedRefusal {
		r.loggedRefusal = cause
		r.log.Warn("a sink has refused an event; more for the same cause are not logged", "seq", last.Seq, "cause", cause)
	}
	r.health.update(func(s *Status) {
		s.Refused += int64(len(first))
		s.setError(fmt.Errorf("the event %d was refused: %w", last.Seq, causeOf(last)))
	})
	r.done(len(first))
	return nil
}

func isReport(tag string) bool { return glob.Match(refusedTag("*"), tag) }

func refusedTag(sink string) string { return "natron/sink/" + sink + "/refused" }
