package bus

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
)

// labelled is a connection that seems to come from another address.
type labelled struct {
	net.Conn
	from net.IP
}

func (c labelled) RemoteAddr() net.Addr { return &net.TCPAddr{IP: c.from, Port: 1} }

func TestProxiedMinionKeepsItsAddress(t *testing.T) {
	const from = "192.0.2.7"
	s, err := Listen(ServerOptions{Dir: t.TempDir(), Host: "127.0.0.1", Proxied: true, Log: slog.New(slog.DiscardHandler)})
	fatalIf(t, err)
	defer s.Close()
	w := &twoMinions{Server: s, keys: map[string]Key{"web": NewKey()}}
	Handle(s, whoami, Minions, func(_ context.Context, _ Peer, text string) (string, error) { return text, nil })
	s.Serve(t.Context(), w, Leading)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	fatalIf(t, err)
	defer listener.Close()
	var signIns atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_ = s.Proxy(labelled{conn, net.ParseIP(from)}, nil, func() { signIns.Add(1) })
			}()
		}
	}()

	if stranger, err := Dial(ClientOptions{Addresses: []string{listener.Addr().String()}, Minion: "web", Key: NewKey(), Trust: Pin(s.Fingerprint())}); err == nil {
		stranger.Close()
	}
	if got := signIns.Load(); got != 0 {
		t.Errorf("a key that is not accepted made %d sign-ins", got)
	}
	client, err := Dial(ClientOptions{Addresses: []string{listener.Addr().String()}, Minion: "web", Key: w.keys["web"], Trust: Pin(s.Fingerprint())})
	fatalIf(t, err)
	defer client.Close()
	text := strings.Repeat("0123456789", 300_000)
	if echo, err := Call(t.Context(), client, whoami, text); err != nil || echo != text {
		t.Errorf("got %d bytes, %v", len(echo), err)
	}
	if addresses, err := s.Addresses(); err != nil || addresses[w.peer("web")] != from {
		t.Errorf("got %v, %v", addresses, err)
	}
	if got := signIns.Load(); got != 1 {
		t.Errorf("%d sign-ins were reported, want 1", got)
	}
}
