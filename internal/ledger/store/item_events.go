package store

import (
	"iter"
	"sync/atomic"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// itemEvents holds the data of each event that for_each has split, once for all the rows of its items.
type itemEvents struct {
	// events is by SeqKey. Uses counts the rows of items: those of an event under that key, and those of a table under its name.
	events Archive[wire.Logged]
	uses   Live[int]
	// last saves decoding an event again for its next item. Readers share it.
	last atomic.Pointer[wire.Logged]
	// carried holds data that the later records of one frame leave out, by seq. Frame is that frame's first seq.
	carried map[uint64]*value.Dict
	frame   uint64
}

func (e *itemEvents) data(seq uint64) *value.Dict {
	event := e.last.Load()
	if event == nil || event.Seq != seq {
		event = e.events.Get(SeqKey(seq))
		e.last.Store(event)
	}
	return event.Data
}

// count changes a number of uses, and returns it.
func (e *itemEvents) count(key string, change int) int {
	if uses := e.uses.Get(key); uses != nil {
		change += *uses
	}
	e.uses.set(key, &change, change > 0)
	return change
}

// itemRow is a row that holds an event, and maybe one item of it.
type itemRow[T any] interface {
	*T
	// itemEvent returns the event, or nil if the row has no item.
	itemEvent() *wire.Logged
	// withData returns a copy whose event has other data.
	withData(*value.Dict) *T
}

// EventArchive is an Archive of rows with events. A row with an item is stored without its event's data, and read with it.
type EventArchive[T any, P itemRow[T]] struct {
	rows   Archive[T]
	shared *itemEvents
}

// Get returns a row, or nil.
func (t *EventArchive[T, P]) Get(key string) *T { return t.complete(t.rows.Get(key)) }

// Scan yields the rows whose keys have a prefix, in rising or falling order.
func (t *EventArchive[T, P]) Scan(prefix string, falling bool) iter.Seq2[string, *T] {
	return t.ScanAfter(prefix, "", falling)
}

// ScanAfter is Scan from behind a key, or from the beginning for "".
func (t *EventArchive[T, P]) ScanAfter(prefix, after string, falling bool) iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		for key, row := range t.rows.ScanAfter(prefix, after, falling) {
			if !yield(key, t.complete(row)) {
				return
			}
		}
	}
}

func (t *EventArchive[T, P]) complete(row *T) *T {
	if row == nil || P(row).itemEvent() == nil {
		return row
	}
	return P(row).withData(t.shared.data(P(row).itemEvent().Seq))
}

func (t *EventArchive[T, P]) put(key string, row *T) {
	event := P(row).itemEvent()
	if event != nil && t.shared.count(SeqKey(event.Seq), 1) == 1 {
		t.shared.events.put(SeqKey(event.Seq), new(*event))
	}
	t.release(key)
	if event != nil {
		t.shared.count(t.rows.name, 1)
		row = P(row).withData(nil)
	}
	t.rows.put(key, row)
}

func (t *EventArchive[T, P]) delete(key string) {
	t.release(key)
	t.rows.delete(key)
}

// release is called before a row goes. An event's data goes with its last item.
func (t *EventArchive[T, P]) release(key string) {
	if !t.hasItems() {
		return
	}
	row := P(t.rows.Get(key))
	if row == nil || row.itemEvent() == nil {
		return
	}
	t.shared.count(t.rows.name, -1)
	if seq := SeqKey(row.itemEvent().Seq); t.shared.count(seq, -1) == 0 {
		t.shared.events.delete(seq)
	}
}

func (t *EventArchive[T, P]) hasItems() bool { return t.shared.uses.Get(t.rows.name) != nil }

func (t *ReactionTables) shareItemEvents() {
	t.waiting.shared, t.HeldEvents.shared, t.FailedReactions.shared = &t.itemEvents, &t.itemEvents, &t.itemEvents
}

// Carry returns an event as a record should carry it: without its data, if the frame has had that for an earlier item.
func (s *State) Carry(event *wire.Logged) *wire.Logged {
	if event == nil || s.itemEvents.frame != s.frame.First || s.itemEvents.carried[event.Seq] == nil {
		return event
	}
	bare := *event
	bare.Data = nil
	return &bare
}

// keepForFrame lets the rest of the frame leave an event's data out.
func (s *State) keepForFrame(event *wire.Logged) {
	if s.itemEvents.frame != s.frame.First {
		s.itemEvents.frame, s.itemEvents.carried = s.frame.First, map[uint64]*value.Dict{}
	}
	s.itemEvents.carried[event.Seq] = event.Data
}

// causingEvent returns the event that a record carries, or else its cause in the same frame.
func (s *State) causingEvent(r *record.Record, carried *wire.Logged, item *record.Item) wire.Logged {
	if carried == nil {
		return s.frame.Records[r.Cause.Seq-s.frame.First].Event()
	}
	event := *carried
	if event.Data == nil && s.itemEvents.frame == s.frame.First {
		event.Data = s.itemEvents.carried[event.Seq]
	} else if item != nil {
		s.keepForFrame(&event)
	}
	return event
}

// releaseHeld deletes a held event. The reaction to it may follow in the same frame.
func (s *State) releaseHeld(id string) {
	if s.HeldEvents.hasItems() {
		if held := s.HeldEvents.Get(id); held != nil && held.Item != nil {
			s.keepForFrame(&held.Event)
		}
	}
	s.HeldEvents.delete(id)
}

//nolint:unused // called through itemRow
func (r *Reaction) itemEvent() *wire.Logged {
	if r.Match.Item == nil {
		return nil
	}
	return &r.Event
}

//nolint:unused // called through itemRow
func (r *Reaction) withData(data *value.Dict) *Reaction {
	changed := *r
	changed.Event.Data = data
	return &changed
}

//nolint:unused // called through itemRow
func (h *HeldEvent) itemEvent() *wire.Logged {
	if h.Item == nil {
		return nil
	}
	return &h.Event
}

//nolint:unused // called through itemRow
func (h *HeldEvent) withData(data *value.Dict) *HeldEvent {
	changed := *h
	changed.Event.Data = data
	return &changed
}

//nolint:unused // called through itemRow
func (f *FailedReaction) itemEvent() *wire.Logged { return f.Reaction.itemEvent() }

//nolint:unused // called through itemRow
func (f *FailedReaction) withData(data *value.Dict) *FailedReaction {
	changed := *f
	changed.Reaction = f.Reaction.withData(data)
	return &changed
}
