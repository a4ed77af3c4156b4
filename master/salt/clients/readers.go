package clients

import (
	"context"
	"io"
	"net"
	"path/filepath"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// gapTag is that of the notice which takes the place of events that retention has removed, as in the HTTP API.
const gapTag = "natron/gap"

// reader is a connection to the socket of events. It has a position in the log and no queue.
type reader struct {
	conn      net.Conn
	connected time.Time
	// private holds, by id, the jobs whose results this reader gets unmasked. Service.private guards it.
	private map[string]*privateJob
}

// addReader fixes a reader's position before the next connection is accepted, which awaitReaders relies on.
func (s *Service) addReader(conn net.Conn) {
	now, err := bus.Call(s.tasks.Context(), s.client.Client, wire.Follow, wire.Cursor{Latest: true})
	if err != nil {
		hangUp(conn)
		return
	}
	r := &reader{conn: conn, connected: time.Now(), private: map[string]*privateJob{}}
	s.readers.Store(r, nil)
	ctx, cancel := context.WithCancel(s.tasks.Context())
	context.AfterFunc(ctx, func() {
		s.readers.Delete(r)
		hangUp(conn)
	})
	s.spawn("event reader's end", func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn) // it returns when the reader leaves
	})
	s.spawn("event reader", func() {
		defer cancel()
		s.follow(ctx, r, now.After)
	})
}

// awaitReaders returns once every reader that has connected so far has its position, so that none misses what is
// committed next. Connections are accepted in order, so it makes one more and waits until that has been dealt with.
func (s *Service) awaitReaders(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(s.sockets.dir, readersSocket))
	if err != nil {
		return err
	}
	defer hangUp(conn)
	defer context.AfterFunc(ctx, func() { hangUp(conn) })()
	if err := conn.(*net.UnixConn).CloseWrite(); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, conn)
	return err
}

// follow writes the events after a position, until the reader leaves.
func (s *Service) follow(ctx context.Context, r *reader, after uint64) {
	for ctx.Err() == nil {
		page, err := bus.Call(ctx, s.client.Client, wire.Follow, wire.Cursor{After: after})
		if err != nil {
			if ctx.Err() == nil {
				s.log.Warn("a reader on "+readersSocket+" is disconnected", "cause", err)
			}
			return
		}
		if page.Gap {
			gap := value.NewDict("from", after+1, "to", page.After, "_stamp", wire.Stamp(clock.Now().UnixMicro()))
			page.Events = []wire.Logged{{Tag: gapTag, Data: gap}}
		}
		var frames []byte
		for _, event := range page.Events {
			s.reveal(ctx, r, event)
			if frames, err = appendFrame(frames, event.Tag, event.Data); err != nil {
				s.log.Warn("an event cannot be written to "+readersSocket, "seq", event.Seq, "cause", err)
			}
		}
		if _, err := r.conn.Write(frames); err != nil {
			return
		}
		after = page.After
	}
}
