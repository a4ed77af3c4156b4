package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/wire"
)

// ClientOptions configure a connection to a master.
type ClientOptions struct {
	// Addresses are host:port, and are tried in turn.
	Addresses []string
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
var ErrRefused = errors.New("the master has not accepted this key")

// Client is a connection to a master that mends itself. It is safe for concurrent use.
type Client struct {
	options ClientOptions
	peer    Peer
	name    string // tells this client's replies from those of others with its key
	closed  context.Context
	close   context.CancelFunc

	mu      sync.Mutex
	link    *link
	changed chan struct{} // closed when link changes
	waiting map[uint64]chan []byte
}

type link struct {
	*nats.Conn
	address string
	lost    chan struct{}
}

func newClient(options ClientOptions) *Client {
	c := &Client{
		options: options, peer: Peer{options.Minion, options.Key.public}, name: strconv.FormatUint(rand.Uint64(), 36),
		changed: make(chan struct{}), waiting: map[uint64]chan []byte{},
	}
	c.closed, c.close = context.WithCancel(context.Background())
	return c
}

// Dial connects, and fails if no master answers now.
func Dial(options ClientOptions) (*Client, error) {
	c := newClient(options)
	first, err := c.connect()
	if err != nil {
		return nil, err
	}
	c.link = first
	go c.maintain(first)
	return c, nil
}

// Keep returns a client that connects whenever it can.
func Keep(options ClientOptions) *Client {
	c := newClient(options)
	go c.maintain(nil)
	return c
}

// Close ends the connection, and the calls that are waiting.
func (c *Client) Close() {
	c.close()
	if l, _ := c.current(); l != nil {
		l.Close()
	}
}

// Address returns the master that is connected, or "".
func (c *Client) Address() string {
	if l, _ := c.current(); l != nil {
		return l.address
	}
	return ""
}

func (c *Client) current() (*link, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link, c.changed
}

func (c *Client) announce(l *link, err error) {
	c.mu.Lock()
	if c.link != l {
		close(c.changed)
		c.link, c.changed = l, make(chan struct{})
	}
	c.mu.Unlock()
	if c.options.OnState != nil && c.closed.Err() == nil {
		c.options.OnState(err)
	}
}

func (c *Client) maintain(l *link) {
	const shortest, longest = 50 * time.Millisecond, 4 * time.Second
	for pause := shortest; c.closed.Err() == nil; pause = min(pause*3/2, longest) {
		var err error
		if l == nil {
			l, err = c.connect()
		}
		if l != nil {
			c.announce(l, nil)
			select {
			case <-l.lost:
			case <-c.closed.Done():
				l.Close()
			}
			l, pause, err = nil, shortest, fmt.Errorf("the connection to the master at %s was lost", l.address)
		}
		c.announce(nil, err)
		wait := pause
		if errors.Is(err, ErrRefused) {
			wait = max(wait, c.options.RefusedWait)
		}
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-c.closed.Done():
		}
	}
}

func (c *Client) connect() (*link, error) {
	var failures []error
	for _, address := range c.options.Addresses {
		l, err := c.connectTo(address)
		if err == nil {
			return l, nil
		}
		if errors.Is(err, nats.ErrAuthorization) {
			err = ErrRefused
		} else if errors.Is(err, nats.ErrNoServers) {
			err = errors.New("nothing is listening there; is the master running?")
		}
		failures = append(failures, fmt.Errorf("cannot connect to the master at %s: %w", address, err))
	}
	return nil, errors.Join(failures...)
}

func (c *Client) connectTo(address string) (l *link, err error) {
	l = &link{address: address, lost: make(chan struct{})}
	l.Conn, err = nats.Connect("tls://"+address,
		nats.Name(c.peer.Minion), nats.Nkey(c.peer.Key, c.options.Key.pair.Sign),
		nats.Secure(pinned(c.options.Trust)), nats.TLSHandshakeFirst(),
		nats.Timeout(signInTime), nats.PingInterval(10*time.Second), nats.NoReconnect(),
		nats.ClosedHandler(func(*nats.Conn) { close(l.lost) }),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, _ error) { conn.Close() }))
	if err != nil {
		return nil, err
	}
	err = l.read(downPrefix+c.peer.token()+"."+c.name, c.deliver)
	if err == nil && c.options.OnJobs != nil {
		err = l.read(jobsPrefix+c.peer.token(), func(_ uint64, message []byte) {
			var backlog wire.Backlog
			if wire.Decoding.Unmarshal(message, &backlog) == nil {
				c.options.OnJobs(backlog)
			}
		})
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) read(subject string, deliver func(id uint64, message []byte)) error {
	var parts assembler
	sub, err := l.Subscribe(subject, func(msg *nats.Msg) {
		if id, message := parts.add(Peer{}, msg.Data); message != nil {
			deliver(id, message)
		}
	})
	if err != nil {
		return err
	}
	return sub.SetPendingLimits(-1, -1)
}

func (c *Client) deliver(id uint64, reply []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiter := c.waiting[id]; waiter != nil {
		waiter <- reply
		delete(c.waiting, id)
	}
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
	message := bytes.NewBufferString(string(method) + " ")
	if err := wire.Encoding.MarshalToBuffer(&request, message); err != nil {
		return reply, err
	}
	answer, err := c.exchange(ctx, message.Bytes())
	if err != nil {
		return reply, err
	}
	if answer[0] != replyOK {
		return reply, &RemoteError{Message: string(answer[1:]), notFound: answer[0] == replyNotFound}
	}
	err = wire.Decoding.Unmarshal(answer[1:], &reply)
	return reply, err
}

func (c *Client) exchange(ctx context.Context, message []byte) ([]byte, error) {
	id, answer := rand.Uint64(), make(chan []byte, 1)
	c.mu.Lock()
	c.waiting[id] = answer
	c.mu.Unlock()
	defer c.deliver(id, nil)
	// A large request gets a second for each part to cross a slow link.
	patience := 5*time.Second + time.Duration(len(message)/partSize)*time.Second
	for {
		l, changed := c.current()
		if l != nil {
			_ = publish(l.Conn, upPrefix+c.peer.token()+"."+c.name, id, message) // a broken link is replaced, and changed says so
		}
		select {
		case reply := <-answer:
			return reply, nil
		case <-changed:
		case <-time.After(patience):
			patience = min(2*patience, 2*time.Minute)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-c.closed.Done():
			return nil, context.Canceled
		}
	}
}
