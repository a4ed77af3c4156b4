package backup

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

const (
	pieceBytes = 1<<20 - 1024
	// idleTimeout is how long a transfer waits for its receiver.
	idleTimeout = 2 * time.Minute
)

// transfer is a stream that its receiver fetches piece by piece. The last piece is kept, since a request may be repeated.
type transfer struct {
	mu      sync.Mutex
	content *io.PipeReader
	offset  int64
	last    []byte
	err     error
	expiry  *time.Timer
}

// Sender returns the handler for transfers of what write writes.
func Sender(write func(context.Context, wire.Piece, io.Writer) error) func(context.Context, wire.Piece) ([]byte, error) {
	var mu sync.Mutex
	open := map[uint64]*transfer{}
	return func(ctx context.Context, piece wire.Piece) ([]byte, error) {
		mu.Lock()
		t := open[piece.Transfer]
		if t == nil && piece.Offset == 0 {
			r, w := io.Pipe()
			release := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
			t = &transfer{content: r, expiry: time.AfterFunc(idleTimeout, func() {
				mu.Lock()
				defer mu.Unlock()
				delete(open, piece.Transfer)
				release()
				_ = r.Close() // it never fails
			})}
			open[piece.Transfer] = t
			go func() { w.CloseWithError(panics.Catch(func() error { return write(ctx, piece, w) })) }()
		}
		mu.Unlock()
		if t == nil {
			return nil, errors.New("the master restarted or changed its role during the transfer; try again")
		}
		return t.at(piece.Offset)
	}
}

func (t *transfer) at(offset int64) ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expiry.Stop()
	defer t.expiry.Reset(idleTimeout)
	if offset == t.offset+int64(len(t.last)) && t.err == nil {
		t.offset = offset
		t.last, t.err = io.ReadAll(io.LimitReader(t.content, pieceBytes))
	} else if offset != t.offset {
		return nil, errors.New("a piece of the transfer was asked for out of order")
	}
	return t.last, t.err
}

// Receive returns the content of a new transfer, whose pieces fetch asks for.
func Receive(first wire.Piece, fetch func(wire.Piece) ([]byte, error)) io.Reader {
	first.Transfer = rand.Uint64()
	return &receiver{next: first, fetch: fetch}
}

type receiver struct {
	next   wire.Piece
	fetch  func(wire.Piece) ([]byte, error)
	unread []byte
}

func (r *receiver) Read(into []byte) (_ int, err error) {
	if len(r.unread) == 0 {
		if r.unread, err = r.fetch(r.next); err != nil {
			return 0, err
		} else if len(r.unread) == 0 {
			return 0, io.EOF
		}
		r.next.Offset += int64(len(r.unread))
	}
	n := copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
