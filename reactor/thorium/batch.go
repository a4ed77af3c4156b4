package thorium

import (
	"errors"

	"github.com/natronhq/natron/internal/panics"
)

// batch is the events of one pass: those that concern the program, from behind the seq after up to the seq end.
type batch struct {
	events     []event
	after, end uint64
	// more is set if further events are known to wait in the log.
	more bool
}

// work makes a pass over a batch, and returns the seq up to which the events are dealt with. A batch whose pass panics is
// halved, so that only an event that causes the panic is left out. If a pass panics with no event at all, none is.
func (e *Engine) work(b batch, pass func(batch) (again bool, err error)) (cursor uint64, again bool, err error) {
	err = panics.Catch(func() (err error) {
		again, err = pass(b)
		return err
	})
	if err == nil {
		return b.end, again, nil
	}
	if crash := new(panics.Error); !errors.As(err, &crash) || len(b.events) == 0 {
		return b.after, false, err
	}
	if len(b.events) == 1 {
		seq, cause := b.events[0].Seq, err
		b.events = nil
		if cursor, again, err = e.work(b, pass); err == nil {
			e.Log.Error("Thorium leaves out an event", "seq", seq, "cause", cause)
		}
		return cursor, again, err
	}
	half := len(b.events) / 2
	middle := b.events[half-1].Seq
	if cursor, _, err = e.work(batch{b.events[:half], b.after, middle, true}, pass); err != nil {
		return cursor, false, err
	}
	return e.work(batch{b.events[half:], middle, b.end, b.more}, pass)
}
