package salt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/master/salt/connlimit"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/zmtp"
)

// connection is a peer's REQ socket.
type connection struct {
	door    *Door
	conn    *zmtp.Conn
	counted *connlimit.Entry
	remote  netip.AddrPort
	local   bool
}

// serveRequests answers a REQ socket, one request at a time. Between requests it may be idle for any time.
func (d *Door) serveRequests(raw net.Conn, counted *connlimit.Entry) error {
	conn, err := zmtp.Greet(raw, zmtp.Router, "")
	if err != nil {
		return err
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	c := &connection{door: d, conn: conn, counted: counted, remote: endpointOf(raw), local: connlimit.IsLocal(raw)}
	ctx, hangUp := context.WithCancel(d.ctx)
	defer hangUp()
	// A worker answers each request. This goroutine notices meanwhile if the peer leaves, and keeps a small stack.
	answered := make(chan error, 1)
	for err = conn.Await(); err == nil; {
		body, release, unread := c.receive(ctx)
		if unread != nil && !errors.Is(unread, errUnknownKey) {
			release()
			return unread
		}
		goWorker(func() {
			err := panics.Catch(func() error { return c.reply(ctx, body, release, unread == nil) })
			if err != nil {
				conn.Close()
			}
			answered <- err
		})
		if err = conn.Await(); err != nil {
			hangUp()
		}
		if failure := <-answered; failure != nil && !errors.Is(failure, context.Canceled) {
			return failure
		}
	}
	return err
}

// reply answers a request. One that was not read gets badLoad. The request's memory is released before the peer, which may be
// slow, takes the reply.
func (c *connection) reply(ctx context.Context, body []byte, release func(), wasRead bool) error {
	reply, err := func() ([]byte, error) {
		defer release()
		if !wasRead {
			return badLoad, nil
		}
		return c.answer(ctx, body)
	}()
	if err != nil {
		return err
	}
	if err := c.conn.SetWriteDeadline(time.Now().Add(c.door.limits.requestTime)); err != nil {
		return err
	}
	return c.conn.WriteMessage(nil, reply)
}

// errUnknownKey is for a request that was read past, since it is not small and no accepted minion has encrypted it.
var errUnknownKey = errors.New("the request is not under the key of an accepted minion")

// receive returns the body of a request, and what gives its memory back to the budget.
func (c *connection) receive(ctx context.Context) (body []byte, release func(), err error) {
	defer func() { _ = c.conn.SetReadDeadline(time.Time{}) }() // it fails only on a closed connection
	release = func() {}
	deadline := time.Now().Add(c.door.limits.requestTime)
	if err := c.conn.SetReadDeadline(deadline); err != nil {
		return nil, release, err
	}
	size, err := c.conn.BeginRequest(maxRequest)
	if err != nil {
		return nil, release, err
	}
	start := make([]byte, min(size, maxSmallRequest))
	if _, err := io.ReadFull(c.conn, start); err != nil || len(start) == size {
		return start, release, err
	}

	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err := c.checkSender(ctx, start, size); err != nil {
		return nil, release, err
	}
	held, err := c.door.budget.reserve(ctx, c.remote.Addr(), size)
	if err != nil {
		return nil, release, err
	}
	body = make([]byte, size)
	copy(body, start)
	return body, held.release, c.readRest(body[len(start):], held, deadline)
}

// checkSender decides by the start of a request that is not small whether the rest is worth memory.
func (c *connection) checkSender(ctx context.Context, start []byte, size int) error {
	ciphertext := startOfCiphertext(start)
	if ciphertext == nil && c.local {
		return nil
	}
	if ciphertext == nil {
		return fmt.Errorf("it sends %d bytes that are not encrypted, and the limit is %d", size, maxSmallRequest)
	}
	known, err := c.door.leader.recognizes(ctx, ciphertext, c.remote)
	if err != nil || known {
		return err
	}
	// A minion that still has the key of Salt's master must be answered, or it would not sign in again.
	if _, err := io.CopyN(io.Discard, c.conn, int64(size-len(start))); err != nil {
		return err
	}
	return errUnknownKey
}

// answer has the service that a request is meant for answer it.
func (c *connection) answer(ctx context.Context, body []byte) ([]byte, error) {
	maxValues := maxRemoteValues
	if c.local {
		maxValues = maxLocalValues
	}
	envelope, err := pack.DecodeMap(body, maxValues)
	if err != nil {
		return nil, err
	}
	if load := clientLoad(envelope); load != nil && c.local {
		return c.door.clients(ctx, load)
	} else if load != nil {
		return nil, fmt.Errorf("it sent %.40q in clear text, which is taken only from the master's own machine", load.Str("cmd"))
	}
	encrypted := envelope.Str("enc") == "aes"
	ctx, cancel := context.WithTimeout(ctx, c.door.limits.requestTime)
	defer cancel()
	reply, err := c.door.leader.answer(ctx, request{Body: body, Remote: c.remote, PublishPort: c.door.config.PublishPort, envelope: envelope})
	if err == nil && encrypted && !bytes.Equal(reply, badLoad) {
		c.door.connections.Verify(c.counted)
	}
	return reply, err
}

func endpointOf(conn net.Conn) netip.AddrPort {
	tcp, _ := conn.RemoteAddr().(*net.TCPAddr)
	return netip.AddrPortFrom(connlimit.RemoteAddress(conn), tcp.AddrPort().Port())
}
