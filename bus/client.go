package bus

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"net"
	"time"

	"github.com/natronhq/natron/internal/wire"
)

// ClientOptions configure a connection to a master.
type ClientOptions struct {
	// Addresses are host:port, in the order of preference. One that is slow to answer does not hold up the next.
	Addresses []string
	// Source, if set, is the local address to connect from.
	Source net.Addr
	// Minion is the id to sign in under, or empty for a command.
	Minion string
	Key    Key
	// Trust judges the master's fingerprint.
	Trust func(fingerprint string) error
	// RefusedWait is the pause after the master has refused the key.
	RefusedWait time.Duration
	// OnJobs, if set, makes this the connection to which jobs are pushed.
	OnJobs func(wire.Backlog)
	// OnState is told nil at each connection, and the cause of each failure to make or keep one.
	OnState func(err error)
}

// ErrRefused is wrapped by the error for a key that the master has not accepted.
var ErrRefused = wire.ErrRefused

// ErrGone is the error of a request to a master whose addresses all lead to other masters now.
var ErrGone = errors.New("the master is no longer at any of this minion's addresses")

// Client is a connection to a master that reconnects by itself. It is safe for concurrent use.
type Client struct {
	masters *Masters
	peer    Peer
	// relay, if set, takes the place of all the rest.
	relay Relay

	// The rest is guarded by masters.mu.
	link    *link
	gone    bool
	changed chan struct{} // closed when requests are to be sent again
	calls   int
	called  time.Time // when the last call ended
}

// Dial connects, and fails if no master answers now. From then on, only the members of that master's cluster will do.
func Dial(options ClientOptions) (*Client, error) { return DialAny(options.forList()) }

// DialAny is Dial with the options of a list, in which each address may have a pin of its own.
func DialAny(options MastersOptions) (*Client, error) {
	if len(options.Addresses) == 0 {
		return nil, errors.New("no master's address is given")
	}
	options.Failover = false
	m, first := NewMasters(options), make(chan error, 1)
	m.single, m.first = true, first
	m.Start()
	if err := <-first; err != nil {
		return nil, err
	}
	return m.any, nil
}

// Keep returns a client that connects whenever it can.
func Keep(options ClientOptions) *Client {
	m := NewMasters(options.forList())
	m.single = true
	m.Start()
	return m.any
}

func (options ClientOptions) forList() MastersOptions {
	all := MastersOptions{
		Addresses: options.Addresses, Source: options.Source, Minion: options.Minion, Key: options.Key, RefusedWait: options.RefusedWait,
		Trust: func(_, fingerprint string) error { return options.Trust(fingerprint) },
	}
	if options.OnJobs != nil {
		all.OnJobs = func(_ Identity, backlog wire.Backlog) { options.OnJobs(backlog) }
	}
	if options.OnState != nil {
		all.OnState = func(_ Identity, _ string, err error) { options.OnState(err) }
		all.OnFailure = func(_ string, err error) { options.OnState(err) }
	}
	return all
}

// Close ends the connection, and the calls that are waiting.
func (c *Client) Close() {
	if c.relay == nil {
		c.masters.Close()
	}
}

// Address returns the master that is connected, or "".
func (c *Client) Address() string {
	if l, _, _ := c.current(); l != nil {
		return l.address
	}
	return ""
}

// Identity returns the master that is connected, or the zero value.
func (c *Client) Identity() Identity {
	if l, _, _ := c.current(); l != nil {
		return l.master
	}
	return Identity{}
}

func (c *Client) current() (l *link, gone bool, changed <-chan struct{}) {
	if c.relay != nil {
		return nil, false, nil
	}
	c.masters.mu.Lock()
	defer c.masters.mu.Unlock()
	return c.link, c.gone, c.changed
}

// use has the waiting requests sent over a link, which may be nil.
func (c *Client) use(l *link) {
	close(c.changed)
	c.link, c.changed = l, make(chan struct{})
}

// RemoteError is a master's refusal of a request.
type RemoteError struct {
	Message  string
	notFound bool
}

func (e *RemoteError) Error() string { return e.Message }

// Is makes a refusal for something that does not exist match fs.ErrNotExist.
func (e *RemoteError) Is(target error) bool { return e.notFound && target == fs.ErrNotExist }

// Call makes a request, and repeats it until a master answers or the context ends.
func Call[Request, Reply any](ctx context.Context, c *Client, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	if c.relay != nil {
		return callThrough(ctx, c.relay, method, request)
	}
	message, err := encodeRequest(method, request)
	if err != nil {
		return reply, err
	}
	answer, err := c.exchange(ctx, message)
	if err != nil {
		return reply, err
	}
	return decodeReply[Reply](answer)
}

func (c *Client) exchange(ctx context.Context, message []byte) ([]byte, error) {
	m, id, answer := c.masters, rand.Uint64(), make(chan []byte, 1)
	m.mu.Lock()
	m.waiting[id] = answer
	c.calls++
	if c.link == nil {
		m.wake()
	}
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.waiting, id)
		c.calls, c.called = c.calls-1, time.Now()
	}()
	// A large request gets a second for each part to cross a slow link.
	timeout := 5*time.Second + time.Duration(len(message)/partSize)*time.Second
	longest := 2 * time.Minute
	if m.peer.Minion == "" {
		longest = 2 * timeout // nobody tells a command when there is a leader again
	}
	for {
		l, gone, changed := c.current()
		if gone {
			return nil, ErrGone
		} else if l != nil {
			_ = publish(l.Conn, upPrefix+m.peer.token()+"."+m.name, id, message) // a broken link is replaced, and changed says so
		}
		select {
		case reply := <-answer:
			return reply, nil
		case <-changed:
		case <-time.After(timeout):
			timeout = min(2*timeout, longest)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-m.closed.Done():
			return nil, m.closed.Err()
		}
	}
}

func (m *Masters) deliver(id uint64, reply []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if waiter := m.waiting[id]; waiter != nil {
		waiter <- reply
		delete(m.waiting, id)
	}
}
