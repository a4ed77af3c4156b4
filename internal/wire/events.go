package wire

import (
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Requests of commands that read the log.
const (
	// Follow returns the events after a position, as soon as there are any.
	Follow Method[Cursor, Page] = "follow"
	// Remember keeps a subscriber's position under a name, and Forget drops it.
	Remember Method[Bookmark, Nothing] = "remember"
	Forget   Method[string, Nothing]   = "forget"
	// Bookmarks lists the positions that are kept, by name.
	Bookmarks Method[Nothing, []Bookmark] = "bookmarks"
	// Subscribers is Bookmarks with what each has yet to read.
	Subscribers Method[Nothing, []Subscriber] = "subscribers"
	// Why returns what led to a seq or a job id, and what followed from it.
	Why Method[string, []Link] = "why"
)

// Cursor is a position in the log and what to read from there.
type Cursor struct {
	// After is the last seq already seen. 0 begins with the oldest event that is kept.
	After uint64
	// Since, if not 0, takes the place of After: reading begins at this time, in Unix microseconds, or so many
	// microseconds ago if it is negative. Such a request never waits.
	Since int64
	// Latest asks only for the present position.
	Latest bool
	// NoWait returns at the log's end, even with no event.
	NoWait bool
	// Tag is a glob, and Where an expression over tag, data, id, user and grains. Empty ones match all.
	Tag, Where string
	// User, if not empty, is a glob of the events' user.
	User string
	// Until, if not 0, is the time of the last events that are wanted, in Unix microseconds.
	Until int64
}

// Page is events in order, and the position from which to go on.
type Page struct {
	Events []Logged
	After  uint64
	// End is the log's last seq.
	End uint64
	// Gap says that retention has removed all from the cursor up to After. The page then has no events.
	Gap bool
	// Damaged says that the gap is due to damage, and not to retention.
	Damaged bool
	// Ended says that no further event lies before the cursor's Until.
	Ended bool
}

// Logged is a committed event.
type Logged struct {
	Seq  uint64      `cbor:"1,keyasint"`
	Time int64       `cbor:"2,keyasint"` // Unix microseconds
	Tag  string      `cbor:"3,keyasint"`
	Data *value.Dict `cbor:"4,keyasint"`
	// Sender is the minion whose key the event came under, or empty for the master and its commands.
	Sender string `cbor:"5,keyasint,omitempty"`
	// Cause is the seq of the record that led to the event, or 0.
	Cause uint64 `cbor:"6,keyasint,omitempty"`
	// User is the person, token or webhook that the event came from, as the master found it, or empty.
	User string `cbor:"50,keyasint,omitempty"`
}

// Stamp returns a time in Unix microseconds as programs are given it.
func Stamp(micros int64) string {
	return time.UnixMicro(micros).UTC().Format("2006-01-02T15:04:05.000000Z")
}

// Document returns the event as subscribers read it in JSON.
func (e Logged) Document() *value.Dict {
	document := value.NewDict("seq", e.Seq, "tag", e.Tag, "data", e.Data, "time", Stamp(e.Time))
	if e.Sender != "" {
		document.Set("sender", e.Sender)
	}
	if e.User != "" {
		document.Set("user", e.User)
	}
	if e.Cause != 0 {
		document.Set("cause", int64(e.Cause))
	}
	return document
}

// Bookmark is a subscriber's position, kept on the master.
type Bookmark struct {
	Name  string `cbor:"1,keyasint"`
	After uint64 `cbor:"2,keyasint"`
}

// Subscriber is how far a named subscriber or an event returner has read.
type Subscriber struct {
	Bookmark
	// Behind is how many records it has not read, and Lost how many of those are no longer kept.
	Behind, Lost uint64
	// Oldest is the time of the first unread record that is kept, in Unix microseconds, or 0.
	Oldest int64
	// OldestInLog is that time by the log's clock, and not the wall clock.
	OldestInLog int64
}

// Link is one record in a tree of causes. Its effects follow it, one level deeper.
type Link struct {
	Seq  uint64
	Time int64
	// Kind is event, rule, decision, waiting, job, return, run, step, or "omitted" for what is gone or too much to show.
	Kind  string
	Text  string
	Depth int
	// Fields are further ones for programs, or nil.
	Fields *value.Dict
}

// Size returns about how many bytes a value takes when it is encoded.
func Size(v any) int {
	size := 4
	if s, ok := value.String(v); ok {
		return size + len(s)
	}
	if d, ok := v.(*value.Dict); ok {
		for _, e := range d.Entries() {
			size += Size(e.Key) + Size(e.Value)
		}
	}
	items, _ := value.Items(v)
	for _, item := range items {
		size += Size(item)
	}
	return size
}
