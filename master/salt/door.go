package salt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/master/salt/connlimit"
	"github.com/natronhq/natron/master/salt/zmtp"
)

// tlsFirstByte begins a TLS hello.
const tlsFirstByte = 0x16

// acceptPause follows a failure to accept, such as for lack of file descriptors.
const acceptPause = 100 * time.Millisecond

// Config is what a door needs.
type Config struct {
	Options
	// Host and Port are interface and ret_port.
	Host string
	Port int
	// Member is the name of this member of a cluster, or empty.
	Member string
	// Bus returns the server that runs now, which was started with Proxied, or nil between two servers.
	Bus func() *bus.Server
	// Connections is Ports.Ret.
	Connections *connlimit.Limiter
	Log         *slog.Logger
}

// Door listens on ret_port for as long as the process runs. It answers ZeroMQ, and passes TLS on to the bus.
type Door struct {
	config      Config
	limits      limits
	listener    net.Listener
	log         *limitedLog
	leader      leader
	clients     Clients
	connections *connlimit.Limiter
	budget      budget

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Clients returns the body of the reply to a clear command from the master's own machine. An error closes the connection.
type Clients func(ctx context.Context, load *value.Dict) ([]byte, error)

// Listen takes the port. Connections wait until Serve.
func Listen(config Config) (*Door, error) {
	address := net.JoinHostPort(config.Host, strconv.Itoa(config.Port))
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve on %s: %w", address, err)
	}
	d := &Door{
		config: config, limits: defaultLimits, listener: listener, log: newLimitedLog(config.Log),
		connections: config.Connections, budget: newBudget(),
	}
	d.leader = &forwarder{leader: overBus(config.Bus), door: d}
	d.ctx, d.stop = context.WithCancel(context.Background())
	return d, nil
}

// Serve begins to take connections, in the background.
func (d *Door) Serve(clients Clients) {
	d.clients = clients
	d.running.Go(d.accept)
}

// Close ends every connection. The bus must have been closed, since a request that it is answering is waited for.
func (d *Door) Close() {
	d.stop()
	d.listener.Close()
	d.running.Wait()
}

func (d *Door) accept() {
	for {
		conn, err := d.listener.Accept()
		if err == nil {
			d.admit(conn)
			continue
		}
		if d.ctx.Err() == nil {
			d.log.warn("the master cannot take a connection on ret_port", "cause", err)
		}
		if clock.Sleep(d.ctx, acceptPause) != nil {
			return
		}
	}
}

// admit serves a connection if there is room for it.
func (d *Door) admit(conn net.Conn) {
	counted, reached := d.connections.Add(conn)
	d.warnOfLimit(conn, reached)
	if counted == nil {
		conn.Close()
		return
	}
	d.running.Go(func() { d.serve(conn, counted) })
}

// warnOfLimit logs the limit that a connection has reached, if any.
func (d *Door) warnOfLimit(conn net.Conn, reached error) {
	if reached == nil {
		return
	}
	see := "salt_max_connections, and the limit on open files"
	if errors.Is(reached, connlimit.ErrAddressFull) {
		see = "salt_max_connections_per_address"
	}
	d.log.warn("ret_port is at its limit of connections", "from", connlimit.RemoteAddress(conn), "cause", reached, "see", see)
}

// serve deals with one connection until it ends.
func (d *Door) serve(conn net.Conn, counted *connlimit.Entry) {
	defer conn.Close()
	defer d.connections.Remove(counted)
	defer context.AfterFunc(d.ctx, func() { conn.Close() })()
	err := panics.Catch(func() error { return d.route(conn, counted) })
	if err != nil && !hungUp(err) && d.ctx.Err() == nil {
		d.log.warn("the master closed a connection on ret_port", "from", connlimit.RemoteAddress(conn), "cause", err)
	}
}

// route tells a connection's protocol by its first byte.
func (d *Door) route(conn net.Conn, counted *connlimit.Entry) error {
	if err := conn.SetDeadline(time.Now().Add(d.limits.greetingTime)); err != nil {
		return err
	}
	first := make([]byte, 1)
	if _, err := conn.Read(first); err != nil {
		return nil // a health check or a port scan sends nothing
	}
	switch first[0] {
	case zmtp.FirstByte:
		return d.serveRequests(&peeked{conn, first}, counted)
	case tlsFirstByte:
		return d.proxy(conn, first, counted)
	}
	return otherProtocol(first[0])
}

// proxy passes a connection of Natron's own on, and counts it until it has signed in. Its client tries again if there is no server.
func (d *Door) proxy(conn net.Conn, first []byte, counted *connlimit.Entry) error {
	server := d.config.Bus()
	if server == nil {
		return nil
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	d.warnOfLimit(conn, d.connections.Grow(counted, filesPerProxied-1))
	return server.Proxy(conn, first, func() { d.connections.Remove(counted) })
}

// otherProtocol names what a connection that begins with a byte is likely to speak.
func otherProtocol(first byte) error {
	const fixMapMask, fixMap = 0xf0, 0x80
	switch {
	case first&fixMapMask == fixMap:
		return errors.New("it sends bare MessagePack, as a Salt minion with transport: tcp does; set transport: zeromq on the minion")
	case first == 'G':
		return errors.New("it sends HTTP, as a Salt minion with transport: ws does; set transport: zeromq on the minion")
	}
	return fmt.Errorf("it begins with the byte %#02x, which is neither ZeroMQ nor TLS", first)
}

// peeked is a connection whose first bytes were read already.
type peeked struct {
	net.Conn
	first []byte
}

func (p *peeked) Read(b []byte) (int, error) {
	if len(p.first) == 0 {
		return p.Conn.Read(b)
	}
	n := copy(b, p.first)
	p.first = p.first[n:]
	return n, nil
}
