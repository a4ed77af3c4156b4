package bus

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// dialer makes the TLS connection of one sign-in. The NATS client calls Dial for each IP address of a name, until one
// succeeds.
type dialer struct {
	// ctx ends the connection, until release is called.
	ctx context.Context
	// timeout bounds the wait for a TCP connection.
	timeout time.Duration
	source  net.Addr
	minion  bool
	check   func(Identity) error

	socket        *activitySocket
	stopAfterFunc func() bool
	// failure is that of the handshake. It is not hidden behind that of a further address.
	failure error
}

func (*dialer) SkipTLSHandshake() bool { return true }

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	if d.failure != nil {
		return nil, d.failure
	}
	conn, err := (&net.Dialer{Timeout: d.timeout, LocalAddr: d.source}).DialContext(d.ctx, network, address)
	if err != nil {
		return nil, err
	}
	d.socket, d.stopAfterFunc = &activitySocket{Conn: conn}, context.AfterFunc(d.ctx, func() { _ = conn.Close() })
	config := identifying(d.check)
	if !d.minion {
		config.NextProtos = []string{commandProtocol}
	}
	secured := tls.Client(d.socket, config)
	_ = conn.SetDeadline(time.Now().Add(signInTime)) // it fails only if the handshake will
	d.failure = secured.Handshake()
	if d.failure != nil {
		_ = conn.Close() // it may be closed already
		return nil, d.failure
	}
	if d.minion {
		return smallRecords{secured}, nil
	}
	return secured, nil
}

func (d *dialer) release() {
	if d.stopAfterFunc != nil {
		d.stopAfterFunc()
	}
}

// activitySocket notes signs of life. The answer to a ping is not enough: on a slow line it waits behind a large file.
type activitySocket struct {
	net.Conn
	alive atomic.Bool
}

func (s *activitySocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.alive.Store(true)
	return n, err
}

// Write takes it for a sign of life if it had to wait for room, which only the other end can make.
func (s *activitySocket) Write(p []byte) (int, error) {
	began := time.Now()
	n, err := s.Conn.Write(p)
	if len(p) > 1024 && time.Since(began) > 20*time.Millisecond {
		s.alive.Store(true)
	}
	return n, err
}

// recordSize bounds a minion's TLS records. For as long as a connection lasts, the master keeps buffers of several times
// the largest record that it has read there.
const recordSize = 1200

type smallRecords struct{ net.Conn }

func (c smallRecords) Write(p []byte) (int, error) {
	written := 0
	for record := range slices.Chunk(p, recordSize) {
		n, err := c.Conn.Write(record)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
