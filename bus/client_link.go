package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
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
	socket  *activitySocket
	address string
	master  Identity
	role    role
	lost    chan struct{}
}

// signIn connects to an address, if check accepts the master that is there.
func (m *Masters) signIn(address string, check func(Identity) error) (l *link, err error) {
	l = &link{address: address, lost: make(chan struct{})}
	d := &dialer{ctx: m.closed, timeout: signInTime, source: m.options.Source, minion: m.peer.Minion != "", check: func(master Identity) error {
		l.master = master
		return check(master)
	}}
	defer d.release()
	pings, unanswered := 10*time.Second, nats.DefaultMaxPingOut
	if len(m.addresses) > 1 {
		d.timeout, pings, unanswered = reachTime, pingTime, math.MaxInt
	}
	l.Conn, err = nats.Connect("tls://"+address,
		nats.Name(m.peer.Minion), nats.Nkey(m.peer.Key, m.options.Key.pair.Sign),
		nats.TLSHandshakeFirst(), nats.SetCustomDialer(d),
		nats.Timeout(signInTime), nats.PingInterval(pings), nats.MaxPingsOutstanding(unanswered), nats.NoReconnect(),
		nats.ClosedHandler(func(*nats.Conn) { close(l.lost) }),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, _ error) { conn.Close() }))
	switch {
	case err == nil:
		l.socket = d.socket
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
		m.options.OnJobs(l.master, backlog)
		if backlog.More { // a new leader has none of the last one's requests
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

// awaitEnd returns when a link has ended or fallen silent. It counts its looks and reads no clock, so the time in which
// this process was frozen itself is not held against the master.
func (l *link) awaitEnd(limit time.Duration) error {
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
			silent++
			if l.socket.alive.Swap(false) {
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
