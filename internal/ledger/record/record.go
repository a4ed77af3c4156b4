// Package record defines what the log holds. Everything here is stored: a field's number and a kind's name never
// change their meaning.
package record

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Record is one fact. Once appended it is never changed.
type Record struct {
	// Seq rises by one with every record.
	Seq uint64
	// Time is the log's time when the record's frame began, in Unix microseconds. No step of the wall clock affects it.
	Time int64
	// Offset is how far the leader's wall clock was then ahead of Time. It is not stored with the record; the store sets it.
	Offset int64
	// Sender is the minion whose key the record came under, or empty.
	Sender string
	// User is the person, token or webhook that asked for it, where the body does not say so. See By.
	User string
	// Number is the sender's own number for it, or zero.
	Number wire.Number
	Cause  Cause
	Body   Body
	// tag is set by KeepTag.
	tag string
}

// Cause says what led to a record. The zero value means nothing did.
type Cause struct {
	// Seq is the record that led to it directly, and Root the first of the chain.
	Seq  uint64 `cbor:"1,keyasint,omitempty"`
	Root uint64 `cbor:"2,keyasint,omitempty"`
	// Trail holds a hash of each reaction along the chain.
	Trail []uint64 `cbor:"3,keyasint,omitempty"`
}

// Effect returns the cause of what follows from the record seq, whose own cause is c.
func (c Cause) Effect(seq uint64) Cause {
	c.Seq = seq
	if c.Root == 0 {
		c.Root = seq
	}
	return c
}

// Effect returns the cause of what follows from r.
func (r *Record) Effect() Cause { return r.Cause.Effect(r.Seq) }

// Body is the content of one kind of record.
type Body interface {
	Kind() string
}

// Announced is a body that subscribers and rules see as an event.
type Announced interface {
	// Tag returns the event's tag, or "" if this record is no event.
	Tag() string
	// Data returns a new dict, whose values may be shared.
	Data(r *Record) *value.Dict
}

// Tag returns the tag of the record's event, or "" if it is none.
func (r *Record) Tag() string {
	if r.tag != "" {
		return r.tag
	}
	if a, ok := r.Body.(Announced); ok {
		return a.Tag()
	}
	return ""
}

// KeepTag makes the tag once for the rules, the waits and every subscriber. It is called before the record is shared.
func (r *Record) KeepTag() { r.tag = r.Tag() }

// Event returns the event of a record that has a tag.
func (r *Record) Event() wire.Logged {
	a := r.Body.(Announced)
	data := a.Data(r)
	data.Set("_stamp", stampOf(r.Wall()))
	return wire.Logged{Seq: r.Seq, Time: r.Wall(), Tag: r.Tag(), Data: data, Sender: r.Sender, Cause: r.Cause.Seq, User: r.By()}
}

// By returns who asked for what the record holds, or "".
func (r *Record) By() string {
	switch body := r.Body.(type) {
	case *Job:
		return body.Spec.User
	case *Run:
		return body.User
	case *Steer:
		return body.User
	case *Rerun:
		return body.User
	case *PauseBegin:
		return body.User
	case *PauseEnd:
		return body.User
	case *ReactionRetried:
		return body.User
	}
	return r.User
}

type stamp struct {
	time int64
	text any
}

// lastStamp serves the many records of a frame, which share their time.
var lastStamp atomic.Pointer[stamp]

func stampOf(micros int64) any {
	last := lastStamp.Load()
	if last == nil || last.time != micros {
		last = &stamp{micros, time.UnixMicro(micros).UTC().Format("2006-01-02T15:04:05.000000")}
		lastStamp.Store(last)
	}
	return last.text
}

// kinds makes an empty body of each kind.
var kinds = func() map[string]func() Body {
	byName := map[string]func() Body{}
	for _, empty := range slices.Concat(coreKinds, clockKinds, accessKinds, jobKinds, reactionKinds, runKinds, mineKinds, cloudKinds, scheduleKinds, thoriumKinds, apiKinds, saltKinds, pauseKinds) {
		byName[empty().Kind()] = empty
	}
	return byName
}()

func kind[T any, P interface {
	*T
	Body
}]() Body {
	return P(new(T))
}
