package bus

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/wire"
)

// member is a further address of a server, which can be made to swallow what it is sent.
type member struct {
	net.Listener
	server atomic.Pointer[twoMinions]
	frozen atomic.Bool
	conns  sync.Map
}

type unlessFrozen struct {
	net.Conn
	frozen *atomic.Bool
}

func (w unlessFrozen) Write(p []byte) (int, error) {
	if w.frozen.Load() {
		return len(p), nil
	}
	return w.Conn.Write(p)
}

func newMember(t *testing.T, w *twoMinions) *member {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	fatalIf(t, err)
	m := &member{Listener: listener}
	m.server.Store(w)
	t.Cleanup(func() { _ = m.Close(); m.hangUp() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(unlessFrozen{to, &m.frozen}, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := m.Accept()
			if err != nil {
				return
			}
			m.conns.Store(near, nil)
			if far, err := net.Dial("tcp", m.server.Load().nats.Addr().String()); err == nil {
				go relay(near, far)
				go relay(far, near)
			}
		}
	}()
	return m
}

func (m *member) hangUp() {
	for conn := range m.conns.Range {
		_ = conn.(net.Conn).Close()
	}
}

func (m *member) address() string { return m.Addr().String() }

func mastersAt(t *testing.T, w *twoMinions, members ...*member) *Masters {
	options := MastersOptions{
		Minion: "victim", Key: w.keys["victim"], Trust: func(string, string) error { return nil }, OnJobs: func(Identity, wire.Backlog) {},
	}
	for _, m := range members {
		options.Addresses = append(options.Addresses, m.address())
	}
	masters := NewMasters(options)
	t.Cleanup(masters.Close)
	return masters
}

func awaitServing(t *testing.T, masters *Masters, want *member) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !slices.Equal(masters.Serving(), []string{want.address()}); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("connected to %v, want %s alone", masters.Serving(), want.address())
		}
	}
}

func TestASilentMemberIsLeftForAnother(t *testing.T) {
	t.Parallel()
	w := newTwoMinions(t)
	hole, first, second := newMember(t, w), newMember(t, w), newMember(t, w)
	hole.frozen.Store(true)
	masters := mastersAt(t, w, first, hole, second)
	masters.idleTimeout = pingTime + time.Second
	masters.Start()
	_, err := Call(t.Context(), masters.Any(), whoami, "before")
	fatalIf(t, err)
	if masters.Any().Address() == second.address() {
		first, second = second, first
	}
	cluster := masters.Client(masters.Any().Identity())
	first.frozen.Store(true)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err = Call(ctx, cluster, whoami, "after")
	fatalIf(t, err)
	awaitServing(t, masters, second)
}

func TestARequestNeverGoesToAnotherMaster(t *testing.T) {
	t.Parallel()
	w, other := newTwoMinions(t), newTwoMinions(t)
	other.keys["victim"] = w.keys["victim"]
	at := newMember(t, w)
	masters := mastersAt(t, w, at)
	masters.Start()
	awaitServing(t, masters, at)
	first := masters.Client(masters.Any().Identity())
	at.server.Store(other)
	at.hangUp()
	if _, err := Call(t.Context(), first, whoami, "private"); !errors.Is(err, ErrGone) {
		t.Errorf("the request ended with %v", err)
	}
	_, err := Call(t.Context(), masters.Any(), whoami, "public")
	fatalIf(t, err)
	if _, asked := other.asked.Load("private"); asked {
		t.Error("the other master got the request")
	}
}
