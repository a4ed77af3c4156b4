package mqtt

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"
)

const (
	// answerTimeout bounds the wait for a connection, and for each answer of the broker.
	answerTimeout = 30 * time.Second
	// keepAlive is in seconds. A broker that has gone silent is noticed within twice that.
	keepAlive = 20
	// firstFailure is the lowest of MQTT's reason codes that say no.
	firstFailure = 0x80
)

// connection is one connection to a broker. It never reconnects: its owner is opened again.
type connection struct {
	client  *paho.Client
	session *state.State
	socket  net.Conn
	// accepted is the broker's answer to CONNECT.
	accepted *paho.Connack
	// ended takes the reason for which the client has stopped.
	ended chan error
}

// manualAcks keeps the client from acknowledging messages. Its own manual mode sends acknowledgements from a timer, which
// would limit the rate and wake an idle master.
type manualAcks struct{ *state.State }

func (manualAcks) Ack(*packets.Publish) error { return nil }

// bufferedConn saves system calls, since the client reads a packet's header byte by byte.
type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// connect signs in. The messages that arrive go to the backlog, which is nil for a sink.
func (o BrokerOptions) connect(ctx context.Context, hello *paho.Connect, incoming *backlog) (*connection, error) {
	socket, err := o.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{session: state.NewInMemory(), ended: make(chan error, 1)}
	config := paho.ClientConfig{
		Session:            manualAcks{c.session},
		PacketTimeout:      answerTimeout,
		OnClientError:      c.broke,
		OnServerDisconnect: c.disconnected,
	}
	var reader io.Reader = socket
	if incoming != nil {
		reader = incoming.throttle(socket)
		config.OnPublishReceived = append(config.OnPublishReceived, incoming.add)
	}
	c.socket = packets.NewThreadSafeConn(bufferedConn{socket, bufio.NewReaderSize(reader, 32<<10)})
	config.Conn = c.socket
	c.client = paho.NewClient(config)

	hello.KeepAlive = keepAlive
	hello.Username, hello.UsernameFlag = o.Username, o.Username != ""
	hello.Password, hello.PasswordFlag = []byte(o.Password), o.Password != ""
	c.accepted, err = c.client.Connect(ctx, hello)
	switch {
	case err == nil:
		return c, nil
	case c.accepted != nil && c.accepted.ReasonCode >= firstFailure:
		return nil, refusedConnection(c.accepted.ReasonCode)
	}
	return nil, fmt.Errorf("the broker did not answer in MQTT 5 (does this port need TLS, or a client's certificate?): %w", err)
}

func (o BrokerOptions) dial(ctx context.Context) (net.Conn, error) {
	address, secure, err := o.address()
	if err != nil {
		return nil, err
	}
	o.TLS.Enabled = secure
	config, err := o.TLS.Config()
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: answerTimeout}
	if secure {
		return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, "tcp", address)
	}
	return dialer.DialContext(ctx, "tcp", address)
}

func refusedConnection(code byte) error {
	reason := describe(code, (&packets.Connack{ReasonCode: code}).Reason())
	if code == packets.ConnackBadUsernameOrPassword || code == packets.ConnackNotAuthorized {
		return fmt.Errorf("the broker refused the username and password: %s", reason)
	}
	return fmt.Errorf("the broker refused the connection: %s", reason)
}

// describe shortens the client's text for a reason code, which is a name, a dash and a sentence.
func describe(code byte, text string) string {
	name, _, _ := strings.Cut(text, " - ")
	return strings.TrimSpace(fmt.Sprintf("%s (0x%02X)", strings.ToLower(name), code))
}

// disconnectError is the end of a connection for which the broker gave a reason.
type disconnectError struct{ code byte }

func (e disconnectError) Error() string {
	return "the broker ended the connection: " + describe(e.code, (&packets.Disconnect{ReasonCode: e.code}).Reason())
}

func (c *connection) disconnected(d *paho.Disconnect) { c.end(disconnectError{d.ReasonCode}) }

func (c *connection) broke(err error) {
	if errors.Is(err, io.EOF) {
		err = errors.New("it has stopped, or another client has the same id")
	}
	c.end(fmt.Errorf("the connection to the broker is lost: %w", err))
}

func (c *connection) end(cause error) {
	select {
	case c.ended <- cause:
	default:
	}
}

// Close says goodbye, and waits for the client's goroutines. The broker keeps a lasting session.
func (c *connection) Close() error {
	// The connection may be broken already, and nothing depends on these.
	_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
	_ = c.client.Disconnect(&paho.Disconnect{})
	return c.session.Close()
}

// interruptOn makes a write to a broker that does not read return when the context ends.
func (c *connection) interruptOn(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = c.socket.SetWriteDeadline(time.Now().Add(time.Second)) })
}
