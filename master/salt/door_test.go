package salt

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/zmtp"
)

// knownCiphertext begins every ciphertext that fakeLeader recognizes.
const knownCiphertext = "known"

// fakeLeader answers with its function, or else with the sender's address.
type fakeLeader func(context.Context, request) ([]byte, error)

func (f fakeLeader) answer(ctx context.Context, r request) ([]byte, error) {
	if f != nil {
		return f(ctx, r)
	}
	return []byte("leader " + r.Remote.Addr().String()), nil
}

func (fakeLeader) recognizes(_ context.Context, start []byte, _ netip.AddrPort) (bool, error) {
	return bytes.HasPrefix(start, []byte(knownCiphertext)), nil
}

// testDoor is a door whose connections come from addresses of the test's choice.
type testDoor struct {
	*Door
	t     *testing.T
	lines logLines
}

type logLines struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logLines) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *logLines) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

var roomy = Options{MaxConnections: 100, MaxConnectionsPerAddress: 100}

func newTestDoor(t *testing.T, options Options, leader fakeLeader) *testDoor {
	d := &testDoor{t: t}
	var err error
	if d.Door, err = Listen(Config{Options: options, Connections: NewPorts(options, 1000).Ret, Host: "127.0.0.1", Log: slog.New(slog.NewTextHandler(&d.lines, nil))}); err != nil {
		t.Fatal(err)
	}
	d.leader = leader
	d.clients = func(_ context.Context, load *value.Dict) ([]byte, error) {
		return []byte("client " + load.Str("cmd")), nil
	}
	t.Cleanup(d.Close)
	return d
}

// The addresses are only labels on loopback connections.
const (
	masterAddress = "192.0.2.1"
	remoteAddress = "192.0.2.2"
	otherAddress  = "192.0.2.3"
)

type labelled struct {
	net.Conn
	from string
}

func tcpAddress(ip string) net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(ip), 1))
}

func (c labelled) RemoteAddr() net.Addr { return tcpAddress(c.from) }
func (labelled) LocalAddr() net.Addr    { return tcpAddress(masterAddress) }

func (d *testDoor) dial(from string) net.Conn {
	d.t.Helper()
	conn, err := net.Dial("tcp", d.listener.Addr().String())
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { conn.Close() })
	accepted, err := d.listener.Accept()
	if err != nil {
		d.t.Fatal(err)
	}
	d.admit(labelled{accepted, from})
	return conn
}

func (d *testDoor) greet(from string) *zmtp.Conn {
	d.t.Helper()
	return greet(d.t, d.dial(from))
}

// greet sends its first byte at once, as libzmq does.
func greet(t *testing.T, raw net.Conn) *zmtp.Conn {
	t.Helper()
	conn, err := zmtp.Greet(raw, zmtp.Req, "")
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func (d *testDoor) awaitLine(part string) {
	d.t.Helper()
	for start := time.Now(); !strings.Contains(d.lines.String(), part); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			d.t.Fatalf("the log lacks %q:\n%s", part, d.lines.String())
		}
	}
}

func envelope(enc string, load any) []byte {
	packed, _ := pack.Encode(value.NewDict("enc", enc, "load", load, "version", int64(2)))
	return packed
}

func command(name string, padding int) []byte {
	return envelope("clear", value.NewDict("cmd", name, "arg", strings.Repeat("x", padding)))
}

func encrypted(start string, size int) []byte {
	return envelope("aes", start+strings.Repeat("x", size))
}

const closed = "(closed)"

func exchange(conn *zmtp.Conn, body []byte) string {
	if conn.WriteMessage(nil, body) != nil {
		return closed
	}
	frames, err := conn.ReadMessage(1 << 20)
	if err != nil {
		return closed
	}
	return string(frames[1])
}

func TestWhoAnswers(t *testing.T) {
	const fromLeader = "leader " + remoteAddress
	manyValues := envelope("clear", value.NewDict("cmd", "_auth", "x", value.NewList(make([]any, maxRemoteValues)...)))
	for _, c := range []struct {
		name, from string
		body       []byte
		want, log  string
	}{
		{"a sign-in", remoteAddress, command("_auth", 0), fromLeader, ""},
		{"an encrypted request", remoteAddress, encrypted("", 100), fromLeader, ""},
		{"a client on loopback", "127.0.0.1", command("publish", 0), "client publish", ""},
		{"a client on the master's address", masterAddress, command("publish", 0), "client publish", ""},
		{"a client with much to say", masterAddress, command("publish", 2<<20), "client publish", ""},
		{"a client elsewhere", remoteAddress, command("publish", 0), closed, "only from the master's own machine"},
		{"a large sign-in", remoteAddress, command("_auth", maxSmallRequest), closed, "not encrypted"},
		{"a medium return", remoteAddress, encrypted(knownCiphertext, maxSmallRequest), fromLeader, ""},
		{"a large return", remoteAddress, encrypted(knownCiphertext, 5<<20), fromLeader, ""},
		{"a large return under an unknown key", remoteAddress, encrypted("", 5<<20), string(badLoad), ""},
		{"too many values", remoteAddress, manyValues, closed, "too many values"},
		{"deep nesting", masterAddress, bytes.Repeat([]byte{0x91}, 10_000), closed, "nested more than"},
		{"no map", remoteAddress, []byte{1}, closed, "want a map"},
		{"nothing", remoteAddress, nil, closed, "malformed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := newTestDoor(t, roomy, nil)
			bystander, conn := d.greet(otherAddress), d.greet(c.from)
			for range 2 {
				if got := exchange(conn, c.body); got != c.want {
					t.Fatalf("got %q, want %q", got, c.want)
				}
			}
			d.awaitLine(c.log)
			if exchange(bystander, command("_auth", 0)) == closed {
				t.Error("another connection was closed")
			}
			d.Close()
			if !d.budget.medium.TryAcquire(mediumBudget) || !d.budget.large.TryAcquire(largeBudget) || d.connections.Counts().Open != 0 {
				t.Error("memory or a connection is still counted")
			}
		})
	}
}

func TestBadBytesAreNamed(t *testing.T) {
	greeting := string(zmtp.Greeting(zmtp.Req, ""))
	for sent, want := range map[string]string{
		"\x82\xa4head":         "transport: tcp",
		"GET /ws HTTP/1.1":     "transport: ws",
		"SSH-2.0":              "neither ZeroMQ nor TLS",
		greeting[:10] + "\x01": "in version 3 or later",
		strings.Replace(greeting, "NULL\x00", "CURVE", 1):         "security mechanism",
		strings.Replace(greeting, "READY", "ERROR", 1):            "not followed by its socket type",
		strings.Replace(greeting, "REQ", "SUB", 1):                "has the type",
		greeting + "\x00\x01x":                                    "not an empty frame and a body",
		greeting + "\x01\x00\x02\xff\xff\xff\xff\xff\xff\xff\xff": "too large",
	} {
		d := newTestDoor(t, roomy, nil)
		conn := d.dial(remoteAddress)
		_, _ = io.WriteString(conn, sent)
		_, _ = io.ReadAll(conn)
		d.awaitLine(want)
		d.awaitLine("from=" + remoteAddress)
	}
}

func TestStalledPeersAreClosed(t *testing.T) {
	d := newTestDoor(t, roomy, nil)
	d.limits.greetingTime = 10 * time.Millisecond
	_, _ = io.ReadAll(d.dial(remoteAddress))

	d = newTestDoor(t, roomy, nil)
	d.limits.requestTime = 10 * time.Millisecond
	conn := d.greet(remoteAddress)
	_, _ = io.WriteString(conn, "\x01\x00\x00\x10half")
	_, _ = io.ReadAll(conn)
	d.awaitLine("timeout")
}

func TestPanicClosesOneConnection(t *testing.T) {
	d := newTestDoor(t, roomy, func(_ context.Context, r request) ([]byte, error) {
		if r.Remote.Addr().String() == remoteAddress {
			panic("a bug")
		}
		return []byte("fine"), nil
	})
	if got := exchange(d.greet(remoteAddress), command("_auth", 0)); got != closed {
		t.Errorf("got %q", got)
	}
	if got := exchange(d.greet(otherAddress), command("_auth", 0)); got != "fine" {
		t.Errorf("got %q", got)
	}
}

func TestRequestEndsWhenItsPeerLeaves(t *testing.T) {
	began, ended := make(chan struct{}), make(chan error)
	d := newTestDoor(t, roomy, func(ctx context.Context, _ request) ([]byte, error) {
		close(began)
		<-ctx.Done()
		ended <- ctx.Err()
		return nil, ctx.Err()
	})
	conn := d.greet(remoteAddress)
	_ = conn.WriteMessage(nil, encrypted("", 100))
	<-began
	conn.Close()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the request ended with %v", err)
	}
}

func TestStrangersMakeRoom(t *testing.T) {
	d := newTestDoor(t, Options{MaxConnections: 3, MaxConnectionsPerAddress: 2}, nil)
	verified := func(from string) *zmtp.Conn {
		conn := d.greet(from)
		exchange(conn, encrypted("", 100))
		return conn
	}
	isOpen := func(conn *zmtp.Conn) bool { return exchange(conn, command("_auth", 0)) != closed }
	isRefused := func(from string) bool {
		_, err := zmtp.Greet(d.dial(from), zmtp.Req, "")
		return err != nil
	}
	elsewhere, first, stranger := d.greet(otherAddress), verified(remoteAddress), d.greet(remoteAddress)
	second := verified(remoteAddress)
	if isOpen(stranger) || !isOpen(elsewhere) {
		t.Error("at an address's limit, that address's stranger is to make room")
	}
	if !isRefused(remoteAddress) {
		t.Error("an address has passed its limit")
	}
	third := verified(otherAddress)
	if isOpen(elsewhere) {
		t.Error("at the limit in all, a stranger is to make room")
	}
	if !isRefused(otherAddress) || isRefused("127.0.0.1") {
		t.Error("a full door is to let in only the master's own machine")
	}
	if !isOpen(first) || !isOpen(second) || !isOpen(third) {
		t.Error("a minion's connection was closed")
	}
	d.awaitLine("salt_max_connections_per_address")
}

func TestLogLinesAreLimited(t *testing.T) {
	var lines logLines
	log := newLimitedLog(slog.New(slog.NewTextHandler(&lines, nil)))
	log.limiter.SetLimit(0)
	for range 1000 {
		log.warn("bad")
	}
	if got := strings.Count(lines.String(), "\n"); got != logBurst {
		t.Errorf("%d lines were logged", got)
	}
}

func FuzzStartOfCiphertext(f *testing.F) {
	f.Add(encrypted("", 300)[:200])
	f.Add(command("_auth", 300))
	f.Fuzz(func(t *testing.T, start []byte) {
		if got := startOfCiphertext(start); got != nil && len(got) != ciphertextStart {
			t.Errorf("got %d bytes", len(got))
		}
	})
}
