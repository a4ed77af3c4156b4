package minion

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// scriptedMaster answers a minion with the jobs and the clock that a test gives it.
type scriptedMaster struct {
	*bus.Server
	address string
	returns chan *wire.Return

	mu     sync.Mutex
	minion bus.Peer
	skew   time.Duration
	jobs   []wire.Job
}

func (*scriptedMaster) Admit(context.Context, bus.Peer) (bool, error) { return true, nil }
func (*scriptedMaster) Report() bus.Report                            { return bus.Report{} }
func (*scriptedMaster) Latest() uint64                                { return 0 }
func (*scriptedMaster) Reach(context.Context, uint64) error           { return nil }
func (*scriptedMaster) Accepted(bus.Peer) bool                        { return true }

func (m *scriptedMaster) now() int64 { return time.Now().Add(m.skew).UnixMicro() }

func echoJob(jid, text string) wire.Job {
	return wire.Job{JID: jid, Call: wire.CallOf("test.echo", fn.Call(text)), Remaining: 10 * time.Minute}
}

func newScriptedMaster(t *testing.T, jobs ...wire.Job) *scriptedMaster {
	port, err := freeport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	m := &scriptedMaster{address: fmt.Sprint("127.0.0.1:", port), returns: make(chan *wire.Return, 100), jobs: jobs}
	m.Server, err = bus.Listen(bus.ServerOptions{Dir: t.TempDir(), Host: "127.0.0.1", Port: port, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Close)
	bus.Handle(m.Server, wire.Sync, bus.Minions, func(_ context.Context, peer bus.Peer, _ wire.Pulse) (wire.Backlog, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.minion = peer
		return wire.Backlog{Now: m.now(), Jobs: m.jobs}, nil
	})
	bus.Handle(m.Server, wire.Send, bus.Minions, func(_ context.Context, _ bus.Peer, batch wire.Batch) (wire.Receipt, error) {
		for _, item := range batch.Items {
			if item.Return != nil {
				m.returns <- item.Return
			}
		}
		return wire.Receipt{}, nil
	})
	m.Serve(t.Context(), m, bus.Leading)
	return m
}

// expect passes over repeats of the returns of earlier jobs.
func (m *scriptedMaster) expect(t *testing.T, jid, text string) {
	t.Helper()
	for {
		select {
		case ret := <-m.returns:
			if ret.JID < jid {
				continue
			} else if ret.JID != jid || value.Str(ret.Value.V) != text {
				t.Fatalf("got %+v, want %q for %s", ret, text, jid)
			}
			return
		case <-time.After(idleInterval - 10*time.Second):
			t.Fatalf("the job %s has no return", jid)
		}
	}
}

func runMinion(t *testing.T, masters ...*scriptedMaster) {
	var addresses, fingerprints []string
	for _, m := range masters {
		addresses = append(addresses, m.address)
		fingerprints = append(fingerprints, m.Fingerprint())
	}
	dir := t.TempDir()
	cfg, err := config.GivenMinion(dir, "test", value.NewDict("id", "web1", "root_dir", dir, "master", addresses, "master_finger", fingerprints))
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- Run(t.Context(), cfg, slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func TestTwoMastersMayUseOneJobID(t *testing.T) {
	const jid = "20260101000000000000"
	first, second := newScriptedMaster(t, echoJob(jid, "first")), newScriptedMaster(t, echoJob(jid, "second"))
	runMinion(t, first, second)
	first.expect(t, jid, "first")
	second.expect(t, jid, "second")
}

// By the last leader's clock, the new one's jobs would be an hour late.
func TestANewLeaderBringsItsJobsAndItsClock(t *testing.T) {
	m := newScriptedMaster(t, echoJob("1", "old"))
	runMinion(t, m)
	m.expect(t, "1", "old")
	push := func(backlog wire.Backlog) {
		if err := m.Push([]bus.Peer{m.minion}, &backlog); err != nil {
			t.Fatal(err)
		}
	}
	m.mu.Lock()
	m.skew, m.jobs = -time.Hour, []wire.Job{echoJob("2", "missed")}
	push(wire.Backlog{More: true})
	m.mu.Unlock()
	m.expect(t, "2", "missed")
	m.mu.Lock()
	push(wire.Backlog{Now: m.now(), Jobs: []wire.Job{echoJob("3", "pushed")}})
	m.mu.Unlock()
	m.expect(t, "3", "pushed")
}
