package salt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/connlimit"
)

// unusedGate stands in for the fold, which a lone master does not ask about its own requests.
type unusedGate struct{ bus.Gate }

func TestRequestOutlivesTermsAndServers(t *testing.T) {
	log, dir := slog.New(slog.DiscardHandler), t.TempDir()
	var current atomic.Pointer[bus.Server]
	door, err := Listen(Config{Options: Options{PublishPort: 7}, Connections: connlimit.New(1, 1), Host: "127.0.0.1", Bus: current.Load, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	defer door.Close()
	door.Serve(nil)
	raw, err := net.Dial("tcp", door.listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer raw.Close()
	conn, reply := greet(t, raw), make(chan string, 1)
	go func() { reply <- exchange(conn, encrypted("", 2*maxSmallRequest)) }()

	startServer := func() *bus.Server {
		server, err := bus.Listen(bus.ServerOptions{Dir: dir, Host: "127.0.0.1", Proxied: true, Log: log})
		if err != nil {
			t.Fatal(err)
		}
		current.Store(server)
		return server
	}
	recognizes := func(context.Context, []byte, netip.AddrPort) (bool, error) { return true, nil }
	// shortTerm ends as soon as it has the request.
	shortTerm := func(server *bus.Server) {
		ctx, end := context.WithCancel(t.Context())
		defer end()
		Register(server, Services{Recognizes: recognizes, Minions: func(ctx context.Context, _ *value.Dict, _ Origin) ([]byte, error) {
			end()
			return nil, errors.New("the store is closed: " + ctx.Err().Error())
		}})
		server.Serve(ctx, unusedGate{}, bus.Leading)
		<-ctx.Done()
	}
	server := startServer()
	shortTerm(server)
	shortTerm(server)
	current.Store(nil)
	server.Close()

	server = startServer()
	defer server.Close()
	Register(server, Services{Recognizes: recognizes, Minions: func(_ context.Context, e *value.Dict, from Origin) ([]byte, error) {
		return fmt.Append(nil, e.Str("enc"), " ", from.Remote.Addr(), from.PublishPort), nil
	}})
	server.Serve(t.Context(), unusedGate{}, bus.Leading)
	if got, want := <-reply, "aes 127.0.0.1 7"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
