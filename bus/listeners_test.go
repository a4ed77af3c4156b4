package bus_test

import (
	"encoding/json"
	"errors"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

func TestSubjectsAreSafeAndDistinct(t *testing.T) {
	for tag, want := range map[string]string{
		"salt/job/1/ret/web1.example.com": "salt.job.1.ret.web1%2Eexample%2Ecom",
		"a b/*/>":                         "a%20b.%2A.%3E",
		"/a//%/é":                         "%.a.%.%25.%C3%A9",
	} {
		if got := bus.Subject(tag); got != bus.EventPrefix+want {
			t.Errorf("Subject(%q) = %s, want %s", tag, got, want)
		}
	}
}

func natronKey(t *testing.T, c *client.Client, args ...string) {
	t.Helper()
	var out strings.Builder
	if cmdtest.Main(t.Context(), append([]string{"salt-key", "-c", c.Config.Dir}, args...), nil, &out, &out) != 0 {
		t.Fatal(out.String())
	}
}

// newListener returns what connects a stock client with the files that "natron key" wrote.
func newListener(t *testing.T, c *client.Client) func(...nats.Option) (*nats.Conn, error) {
	dir := t.TempDir()
	natronKey(t, c, "--add-listener", "board", "--gen-keys-dir", dir)
	key, err := nats.NkeyOptionFromSeed(filepath.Join(dir, "board.nk"))
	succeed(t, err)
	return func(more ...nats.Option) (*nats.Conn, error) {
		conn, err := nats.Connect("tls://"+c.Config.LocalAddress(), append(more, key, nats.Name("my dashboard"),
			nats.RootCAs(filepath.Join(dir, "natron-ca.pem")), nats.TLSHandshakeFirst(), nats.NoReconnect(), nats.Timeout(time.Minute))...)
		t.Cleanup(conn.Close)
		return conn, err
	}
}

func within[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return v
}

func TestAStockClientFollowsEventsAndNothingElse(t *testing.T) {
	c := commandOfNewMaster(t, "")
	connect, refusals, messages := newListener(t, c), make(chan error, 9), make(chan *nats.Msg, 9)
	conn, err := connect(nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	succeed(t, err)
	_, err = conn.ChanSubscribe("natron.events.shop.>", messages)
	succeed(t, errors.Join(err, conn.Flush()))

	_, err = conn.SubscribeSync("natron.up.>")
	succeed(t, errors.Join(err, conn.Publish("natron.events.shop.forged", []byte("{}"))))
	for range 2 {
		if err := within(t, refusals); !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("got %v, want a violation of permissions", err)
		}
	}

	succeed(t, c.Sender().Send(t.Context(), wire.Event{Tag: "shop/v1.2", Data: value.Box{V: value.NewDict("pin", value.Marked("4711", value.Secret))}}))
	var event struct {
		Seq  uint64
		Tag  string
		Data struct{ Pin string }
	}
	msg := within(t, messages)
	succeed(t, json.Unmarshal(msg.Data, &event))
	if msg.Subject != "natron.events.shop.v1%2E2" || event.Seq == 0 || event.Tag != "shop/v1.2" || event.Data.Pin != value.Masked {
		t.Errorf("got %s on %s", msg.Data, msg.Subject)
	}

	closed := conn.StatusChanged(nats.CLOSED)
	natronKey(t, c, "--revoke-listener", "board")
	within(t, closed)
	if _, err := connect(); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("with a revoked key, got %v", err)
	}
}

// pausingDialer makes connections that read nothing while its lock is held.
type pausingDialer struct{ sync.Mutex }

type pausingConn struct {
	net.Conn
	dialer *pausingDialer
}

func (d *pausingDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	return pausingConn{conn, d}, err
}

func (c pausingConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.dialer.Lock()
	defer c.dialer.Unlock()
	return n, err
}

func TestAStalledListenerIsCutOff(t *testing.T) {
	c, dialer := commandOfNewMaster(t, ""), &pausingDialer{}
	connect := newListener(t, c)
	stalled, err := connect(nats.SetCustomDialer(dialer))
	succeed(t, err)
	_, err = stalled.Subscribe("natron.events.load", func(*nats.Msg) {})
	succeed(t, errors.Join(err, stalled.Flush()))
	lively, err := connect()
	succeed(t, err)
	last, closed := make(chan *nats.Msg, 1), stalled.StatusChanged(nats.CLOSED)
	_, err = lively.ChanSubscribe("natron.events.last", last)
	succeed(t, errors.Join(err, lively.Flush()))

	dialer.Lock()
	sendMany(t, c, 160, 1, 256<<10)
	succeed(t, c.Send(t.Context(), "last", nil))
	within(t, last)
	dialer.Unlock()
	within(t, closed)
}
