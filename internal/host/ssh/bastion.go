package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	xssh "golang.org/x/crypto/ssh"
)

// ErrNoForwarding means that a bastion's settings forbid the connection that it was asked for.
var ErrNoForwarding = errors.New("the bastion does not allow forwarding there (see AllowTcpForwarding and PermitOpen)")

const (
	// maxLogins is how many logins to one bastion may be under way. By default sshd drops connections from ten on.
	maxLogins = 5
	// bastionIdle is how long an unused connection is kept. It outlasts the pause between two tries at a booting machine.
	bastionIdle = 5 * time.Second
)

// bastion is a connection that all targets with the same settings for that hop share.
type bastion struct {
	key string
	// ready is closed once client or err is set.
	ready  chan struct{}
	client *Client
	err    error
	cancel context.CancelFunc
	// users and idle are guarded by the lock of bastions.
	users int
	idle  *time.Timer
}

var bastions struct {
	sync.Mutex
	open map[string]*bastion
	// logins has a semaphore for each bastion, whatever the user and the keys.
	logins map[string]chan struct{}
}

// settings tells apart hops that may not share a connection.
func (t Target) settings() string {
	via := t.Via
	t.Via = nil
	if via == nil {
		return fmt.Sprintf("%#v", t)
	}
	return fmt.Sprintf("%#v", t) + via.settings()
}

// useBastion returns the connection to a hop. Call release when done with it.
func useBastion(ctx context.Context, hop Target) (*bastion, error) {
	b := joinBastion(hop)
	var err error
	select {
	case <-b.ready:
		err = b.err
	case <-ctx.Done():
		err = &DialError{Address: hop.address(), Bastion: true, Err: context.Cause(ctx)}
	}
	if err != nil {
		b.release()
		return nil, err
	}
	return b, nil
}

func joinBastion(hop Target) *bastion {
	key, name := hop.settings(), hop.recordedName()
	bastions.Lock()
	defer bastions.Unlock()
	if bastions.open == nil {
		bastions.open, bastions.logins = map[string]*bastion{}, map[string]chan struct{}{}
	}
	if bastions.logins[name] == nil {
		bastions.logins[name] = make(chan struct{}, maxLogins)
	}
	b := bastions.open[key]
	if b == nil {
		ctx, cancel := context.WithCancel(context.Background()) // The first caller may leave before the others.
		b = &bastion{key: key, ready: make(chan struct{}), cancel: cancel}
		bastions.open[key] = b
		go b.run(ctx, hop, bastions.logins[name])
	}
	if b.idle != nil {
		b.idle.Stop()
	}
	b.users++
	return b
}

// run connects, and holds the connection until it is lost or ctx ends.
func (b *bastion) run(ctx context.Context, hop Target, logins chan struct{}) {
	defer b.cancel()
	logins <- struct{}{}
	b.client, b.err = Dial(ctx, hop)
	<-logins
	if b.err != nil {
		b.err = atBastion(hop, b.err)
		b.forget()
		close(b.ready)
		return
	}
	close(b.ready)
	context.AfterFunc(ctx, b.client.Close)
	_ = b.client.conn.Wait()
	b.forget()
}

// atBastion makes an error say that it is a hop's, and not that of the target behind it.
func atBastion(hop Target, err error) error {
	if failure, ok := errors.AsType[*DialError](err); ok {
		marked := *failure
		marked.Bastion = true
		return &marked
	}
	return fmt.Errorf("the bastion %s: %w", hop.address(), err)
}

func (b *bastion) forget() {
	bastions.Lock()
	defer bastions.Unlock()
	b.forgetLocked()
}

func (b *bastion) forgetLocked() {
	if bastions.open[b.key] == b {
		delete(bastions.open, b.key)
	}
}

func (b *bastion) release() {
	bastions.Lock()
	defer bastions.Unlock()
	b.users--
	if b.users == 0 {
		b.idle = time.AfterFunc(bastionIdle, b.closeIfUnused)
	}
}

func (b *bastion) closeIfUnused() {
	bastions.Lock()
	defer bastions.Unlock()
	if b.users == 0 {
		b.forgetLocked()
		b.cancel()
	}
}

// forward has the bastion connect to an address.
func (b *bastion) forward(ctx context.Context, address string) (net.Conn, error) {
	channel, err := b.client.conn.DialContext(ctx, "tcp", address)
	refusal, refused := errors.AsType[*xssh.OpenChannelError](err)
	switch {
	case refused && refusal.Reason == xssh.ConnectionFailed:
		return nil, fmt.Errorf("the bastion cannot connect: %q", refusal.Message)
	case refused:
		return nil, ErrNoForwarding
	case err != nil:
		return nil, errors.New("the connection to the bastion was lost")
	}
	// Closing a channel ends a read only once the bastion has answered. Closing a pipe does so at once.
	near, far := net.Pipe()
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go relay(channel, far)
	go func() {
		relay(far, channel)
		_, _ = io.Copy(io.Discard, channel)
	}()
	return forwarded{near, channel.RemoteAddr()}, nil
}

// forwarded has the host and port that the check of host keys demands of a connection.
type forwarded struct {
	net.Conn
	remote net.Addr
}

func (f forwarded) RemoteAddr() net.Addr { return f.remote }

// IsForwardCommand reports whether a command on a bastion is netcat that only connects to the target, which is what
// forwarding does. The target is written as in OpenSSH's ProxyCommand.
func IsForwardCommand(words []string) bool {
	if len(words) < 3 || !slices.Equal(words[len(words)-2:], []string{"%h", "%p"}) {
		return false
	}
	program := words[0][strings.LastIndex(words[0], "/")+1:]
	flags := strings.Join(words[1:len(words)-2], "")
	// -q and -w, with their seconds, only say when netcat gives up.
	flags = strings.NewReplacer("-q", "", "-w", "").Replace(flags)
	return slices.Contains([]string{"nc", "ncat", "netcat"}, program) && strings.Trim(flags, "0123456789") == ""
}

// SplitPort reads a host that may have a port: host, host:22, ::1 or [::1]:22. The port is 0 if there is none.
func SplitPort(text string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(text)
	if err != nil {
		return strings.Trim(text, "[]"), 0, nil
	}
	port, err = ParsePort(digits)
	return host, port, err
}

// ParsePort reads the number of a port.
func ParsePort(digits string) (int, error) {
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 {
		return 0, errors.New("the port is not a number from 1 to 65535")
	}
	return int(number), nil
}
