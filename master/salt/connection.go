package salt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/zmtp"
)

// serveRequests answers a REQ socket, one request at a time.
func (d *Door) serveRequests(raw net.Conn) error {
	conn, err := zmtp.Greet(raw, zmtp.Router, "")
	if err != nil {
		return err
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	for {
		frames, err := conn.ReadMessage(d.limits.maxRequest)
		if err != nil {
			return err
		}
		if len(frames) != 2 || len(frames[0]) != 0 {
			return errors.New("a request is not an empty frame and a body")
		}
		reply, err := d.answer(conn, frames[1])
		if err != nil {
			return err
		}
		if err := conn.WriteMessage(nil, reply); err != nil {
			return err
		}
	}
}

// answer has the service that a request is meant for answer it.
func (d *Door) answer(conn net.Conn, body []byte) ([]byte, error) {
	envelope, err := pack.DecodeMap(body, maxEnvelopeValues)
	if err != nil {
		return nil, err
	}
	to := minionMethod
	if load := clientLoad(envelope); load != nil {
		if !isLocal(conn) {
			return nil, fmt.Errorf("it sent %.40q in clear text, which is taken only from the master's own machine", load.Str("cmd"))
		}
		to = clientMethod
	}
	ctx, cancel := context.WithTimeout(d.ctx, d.limits.answerTime)
	defer cancel()
	return d.ask(ctx, to, request{Body: body, Remote: addressOf(conn.RemoteAddr()).String(), PublishPort: d.config.PublishPort})
}

// clientLoad returns the load of a clear command other than a sign-in, and nil for any other envelope.
func clientLoad(envelope *value.Dict) *value.Dict {
	load := envelope.Dict("load")
	if load == nil || envelope.Str("enc") != "clear" || load.Str("cmd") == "_auth" {
		return nil
	}
	return load
}

// isLocal reports whether a connection comes from this machine.
func isLocal(conn net.Conn) bool {
	remote := addressOf(conn.RemoteAddr())
	return remote.IsLoopback() || remote == addressOf(conn.LocalAddr())
}
