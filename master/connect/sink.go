package connect

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// Sink is an open connection that takes events. One goroutine uses it at a time.
type Sink interface {
	// Send delivers events, which are in the order of their seq and at least one. It returns how many, counted from the
	// first, the other side has safely taken. If those are not all, the error is about the next one, events[sent]:
	//
	//   - After a *RefusedError that event is reported and skipped, and the rest are sent.
	//   - After a *BusyError the rest are sent when the wait is over.
	//   - Any other error is temporary. The sink is closed, and opened again after a pause.
	//
	// Send does not retry for long by itself, and returns soon after the context ends. An event may be sent again after a
	// crash or an error. Send must not change the events or keep the slice.
	Send(ctx context.Context, events []Event) (sent int, err error)
	Close() error
}

// Event is an event on its way out. The secrets in its Data are masked.
type Event struct {
	wire.Logged
	// Record is what the event was made from. Nothing in it is masked. It is nil in the contract test.
	Record *record.Record
	// Via names the sinks that the event has passed, this one last. See ViaHeader.
	Via string
	// whenErr is why the sink's condition failed for it. A driver never gets such an event.
	whenErr error
}

// AppendJSON appends the event as `natron event tail` prints it in JSON.
func (e Event) AppendJSON(b []byte) []byte {
	return value.JSON{Compact: true}.Append(b, e.Document())
}

// RefusedError says that one event can never be delivered, though others can. What would hit every event, such as a wrong
// password or a missing table, is no refusal: an operator can mend it, and then nothing is lost.
type RefusedError struct{ Err error }

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

// BusyError is a temporary error for which the server has asked for a wait, as with Retry-After.
type BusyError struct {
	Err  error
	Wait time.Duration
}

func (e *BusyError) Error() string { return e.Err.Error() }
func (e *BusyError) Unwrap() error { return e.Err }
