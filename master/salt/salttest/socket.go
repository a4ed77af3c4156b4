package salttest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/zmtp"
)

const (
	// tries is Salt's return_retry_tries.
	tries = 3
	// unlimited is what a minion accepts from its master.
	unlimited = math.MaxInt32
)

// connect tries until it has a connection or the context ends, as ZeroMQ does.
func (o *Options) connect(ctx context.Context, address string, own zmtp.SocketType, identity string) (*zmtp.Conn, error) {
	for {
		conn, err := o.Dial(ctx, "tcp", address)
		if err == nil {
			stop := context.AfterFunc(ctx, func() { conn.Close() })
			_ = conn.SetDeadline(time.Now().Add(o.Timeout)) // the greeting fails if the connection is closed
			var greeted *zmtp.Conn
			greeted, err = zmtp.Greet(conn, own, identity)
			stop()
			if err == nil {
				return greeted, conn.SetDeadline(time.Time{})
			}
			conn.Close()
		}
		if !o.pause(ctx) {
			return nil, err
		}
	}
}

// requestSocket is a REQ socket: one request at a time, on a connection that is kept until it fails.
type requestSocket struct {
	options *Options
	address string
	mutex   sync.Mutex
	conn    *zmtp.Conn
}

// send returns the answer to a message. It sends the same bytes again if none comes, so the master may get them twice.
func (s *requestSocket) send(ctx context.Context, envelope *value.Dict) (any, error) {
	message, err := pack.Encode(envelope)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for try := 1; ; try++ {
		wasKept := s.conn != nil
		answer, err := s.exchange(ctx, message)
		if err == nil {
			return pack.Decode(answer, unlimited)
		}
		s.disconnect()
		if wasKept && ctx.Err() == nil {
			// ZeroMQ would have noticed that an idle connection was closed, without using up a try.
			try--
		} else if try == tries || !s.options.pause(ctx) {
			return nil, fmt.Errorf("%s gave no answer: %w", s.address, err)
		}
	}
}

func (s *requestSocket) exchange(ctx context.Context, message []byte) (_ []byte, err error) {
	deadline := time.Now().Add(s.options.Timeout)
	if s.conn == nil {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		if s.conn, err = s.options.connect(ctx, s.address, zmtp.Req, ""); err != nil {
			return nil, err
		}
	}
	conn := s.conn
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := conn.SetDeadline(deadline); err != nil {
		return nil, err
	}
	if err := conn.WriteMessage(nil, message); err != nil {
		return nil, err
	}
	frames, err := conn.ReadMessage(unlimited)
	if err != nil {
		return nil, err
	}
	if len(frames) != 2 || len(frames[0]) != 0 {
		return nil, errors.New("the answer is not an empty frame and a body")
	}
	return frames[1], nil
}

func (s *requestSocket) disconnect() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}
