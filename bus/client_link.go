package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/wire"
)

// Where there is another address to try, a link is pinged at every pingTime and given up after silenceTime without a
// sign of life. Its TCP connection gets reachTime, and its sign-in as long as any.
const pingTime, silenceTime, reachTime = 3 * time.Second, 8 * time.Second, 5 * time.Second

// link is one connection that has signed in.
type link struct {
	*nats.Conn
	socket  *watchedSocket
	address string
	master  Identity
	role    role
	lost    chan struct{}
}

// watchedSocket notes signs of life. The answer to a ping is not enough: on a slow line it waits behind a large file.
type watchedSocket struct {
	net.Conn
	alive atomic.Bool
}

func (s *watchedSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.alive.Store(true)
	return n, err
}

// Write takes it for a sign of life if it had to wait for room, which only the other end can make.
func (s *watchedSocket) Write(p []byte) (int, error) {
	began := time.Now()
	n, err := s.Conn.Write(p)
	if len(p) > 1024 && time.Since(began) > 20*time.Millisecond {
		s.alive.Store(true)
	}
	return n, err
}

type dialFunc func(network, address string) (net.Conn, error)

func (f dialFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }

// signIn connects to an address, if check accepts the master that is there.
func (m *Masters) signIn(address string, check func(Identity) error) (l *link, err error) {
	l = &link{address: address, lost: make(chan struct{})}
	dialer, pings, unanswered := net.Dialer{Timeout: signInTime}, 10*time.Second, nats.DefaultMaxPingOut
	if len(m.addresses) > 1 {
		dialer.Timeout, pings, unanswered = reachTime, pingTime, math.MaxInt
	}
	release := func() bool { return false }
	defer func() { release() }()
	dial := func(network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(m.closed, network, address)
		if err != nil {
			return nil, err
		}
		release()
		l.socket, release = &watchedSocket{Conn: conn}, context.AfterFunc(m.closed, func() { _ = conn.Close() })
		return l.socket, nil
	}
	secure := identifying(func(master Identity) error {
		l.master = master
		return check(master)
	})
	if m.peer.Minion == "" {
		secure.NextProtos = []string{commandProtocol}
	}
	l.Conn, err = nats.Connect("tls://"+address,
		nats.Name(m.peer.Minion), nats.Nkey(m.peer.Key, m.options.Key.pair.Sign),
		nats.Secure(secure), nats.TLSHandshakeFirst(), nats.SetCustomDialer(dialFunc(dial)),
		nats.Timeout(signInTime), nats.PingInterval(pings), nats.MaxPingsOutstanding(unanswered), nats.NoReconnect(),
		nats.ClosedHandler(func(*nats.Conn) { close(l.lost) }),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, _ error) { conn.Close() }))
	switch {
	case err == nil:
		return l, nil
	case errors.Is(err, nats.ErrAuthorization):
		err = ErrRefused
	case errors.Is(err, nats.ErrNoServers):
		err = errors.New("nothing is listening there; is the master running?")
	}
	return nil, fmt.Errorf("cannot connect to the master at %s: %w", address, err)
}

// listen subscribes to replies and, on a link that takes them, to jobs.
func (m *Masters) listen(l *link) error {
	err := l.read(downPrefix+m.peer.token()+"."+m.name, m.deliver)
	if err != nil || m.options.OnJobs == nil || l.role != serving {
		return err
	}
	return l.read(jobsPrefix+m.peer.token(), func(_ uint64, message []byte) {
		var backlog wire.Backlog
		if wire.Decoding.Unmarshal(message, &backlog) != nil {
			return
		}
		if m.options.OnJobs(l.master, backlog); backlog.More { // a new leader has none of the last one's requests
			m.mu.Lock()
			defer m.mu.Unlock()
			m.relink(l, l)
		}
	})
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

// cut ends a link at once. Close would first wait to write what is buffered.
func (l *link) cut() {
	_ = l.socket.Close() // it may be closed already
	l.Close()
}

// watch returns when a link has ended or fallen silent. It counts its looks and reads no clock, so the time in which
// this process was frozen itself is not held against the master.
func (l *link) watch(limit time.Duration) error {
	const looks = 4
	var look <-chan time.Time
	if limit > 0 {
		ticker := time.NewTicker(limit / looks)
		defer ticker.Stop()
		look = ticker.C
	}
	for silent := 0; silent < looks; {
		select {
		case <-l.lost:
			return fmt.Errorf("the connection to the master at %s was lost", l.address)
		case <-look:
			if silent++; l.socket.alive.Swap(false) {
				silent = 0
			}
		}
	}
	return fmt.Errorf("the master at %s has stopped answering", l.address)
}

// Reach reports whether a master answers at an address. It does not sign in.
func Reach(ctx context.Context, address string) bool {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: reachTime}, Config: pinned(func(string) error { return nil })}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close() // it has answered
	}
	return err == nil
}
