package salt

import (
	"log/slog"
	"net"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/master/salt/connlimit"
)

func TestTLSCountsUntilItHasSignedIn(t *testing.T) {
	server, err := bus.Listen(bus.ServerOptions{Dir: t.TempDir(), Host: "127.0.0.1", Proxied: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	d := newTestDoor(t, Options{MaxConnections: 2*filesPerProxied - 1, MaxConnectionsPerAddress: 100}, nil)
	d.config.Bus = func() *bus.Server { return server }
	hello := func(from string) net.Conn {
		conn := d.dial(from)
		_, _ = conn.Write([]byte{tlsFirstByte})
		return conn
	}
	hello(remoteAddress)
	hello(otherAddress)
	d.awaitLine("salt_max_connections")
	if got, want := d.connections.Counts(), (connlimit.Counts{Open: 1, Unverified: 1, Refused: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPortsKeepWithinTheLimitOnOpenFiles(t *testing.T) {
	const files = 80
	ports := NewPorts(roomy, files)
	fill := func(limiter *connlimit.Limiter, addresses ...string) int {
		for i := range files {
			conn, _ := net.Pipe()
			_, _ = limiter.Add(labelled{conn, addresses[i%len(addresses)]})
		}
		return limiter.Counts().Open
	}
	if got := fill(ports.Ret, remoteAddress); got != files/2 {
		t.Errorf("ret_port has %d connections", got)
	}
	if got := fill(ports.Publish, remoteAddress); got != files/8 {
		t.Errorf("publish_port has %d connections from one address", got)
	}
	if got := fill(ports.Publish, remoteAddress, otherAddress, "192.0.2.4"); got != files/4 {
		t.Errorf("publish_port has %d connections", got)
	}
}
