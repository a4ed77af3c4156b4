package sourcetest

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/master/connect"
)

const (
	// maxWait bounds a wait that is expected to end at once.
	maxWait      = 90 * time.Second
	pollInterval = 2 * time.Millisecond
)

// master runs a driver as a master does, and is its connect.Inbox.
type master struct {
	t      *testing.T
	server Server
	cancel context.CancelFunc

	mu        sync.Mutex
	payloads  []string
	positions map[string]int64
	// receiving is set during a call of Receive, and connected once that has reported so.
	receiving, connected bool
	// lastError is what the driver last returned or reported.
	lastError error
	// While held is set, Store waits. waiting counts those calls.
	held    bool
	waiting int
	// failure, if set, is returned by Store after it has committed beforeFailure messages.
	failure       error
	beforeFailure int
}

func newMaster(t *testing.T, server Server) *master {
	m := &master{t: t, server: server, cancel: func() {}, positions: map[string]int64{}}
	t.Cleanup(m.stop)
	return m
}

func (m *master) change(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f()
}

// await returns when a condition holds, which is checked under the lock.
func (m *master) await(what string, condition func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(maxWait); ; time.Sleep(pollInterval) {
		var holds bool
		var cause error
		m.change(func() { holds, cause = condition(), m.lastError })
		if holds {
			return
		} else if time.Now().After(deadline) {
			m.t.Fatalf("waited in vain for %s; the driver's last error: %v", what, cause)
		}
	}
}

// start calls Receive, and returns once the driver is connected.
func (m *master) start() {
	m.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	source := m.server.Open()
	m.cancel = cancel
	m.change(func() { m.receiving, m.connected = true, false })
	go func() {
		err := source.Receive(ctx, m)
		m.change(func() { m.receiving, m.lastError = false, err })
	}()
	m.await("a call of Connected", func() bool { return m.connected || !m.receiving })
	m.change(func() {
		if !m.connected {
			m.t.Fatalf("Receive returned before it was connected: %v", m.lastError)
		}
	})
}

func (m *master) stop() {
	m.t.Helper()
	m.cancel()
	m.await("Receive to return after its context has ended", func() bool { return !m.receiving })
}

// expect waits for the last of some distinct payloads, and checks that just those are committed.
func (m *master) expect(want []string) {
	m.t.Helper()
	var got []string
	m.await("the last message", func() bool {
		got = slices.Clone(m.payloads)
		return slices.Contains(got, want[len(want)-1]) || !m.receiving
	})
	if !m.server.ExactlyOnce {
		got = withoutRepeats(got)
	}
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			m.t.Fatalf("message %d is %.60q, want %.60q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		m.change(func() {
			m.t.Fatalf("%d messages are committed, want %d; the driver's last error: %v", len(got), len(want), m.lastError)
		})
	}
}

func withoutRepeats(payloads []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(payloads, func(payload string) bool {
		repeated := seen[payload]
		seen[payload] = true
		return repeated
	})
}

func (m *master) Positions() map[string]int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.positions)
}

func (m *master) Store(ctx context.Context, messages []connect.Message) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.receiving {
		m.t.Error("Store was called after Receive had returned")
	}
	if err := m.waitWhileHeld(ctx); err != nil {
		return err
	}
	if m.failure != nil {
		messages = messages[:min(len(messages), m.beforeFailure)]
		m.beforeFailure -= len(messages)
	}
	for _, message := range messages {
		if message.Topic != m.server.Topic {
			m.t.Errorf("a message has the topic %q, want %q", message.Topic, m.server.Topic)
		}
		m.payloads = append(m.payloads, string(message.Payload))
		if position := message.Position; position.Partition != "" {
			m.positions[position.Partition] = position.Offset
		}
	}
	return m.failure
}

// waitWhileHeld is called with the lock, and gives it up while it waits.
func (m *master) waitWhileHeld(ctx context.Context) error {
	m.waiting++
	for m.held && ctx.Err() == nil {
		m.mu.Unlock()
		_ = clock.Sleep(ctx, pollInterval) // the loop looks at the context
		m.mu.Lock()
	}
	m.waiting--
	return ctx.Err()
}

func (m *master) Seek(ctx context.Context, positions []connect.Position) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.change(func() {
		for _, position := range positions {
			m.positions[position.Partition] = position.Offset
		}
	})
	return nil
}

func (m *master) Connected() { m.change(func() { m.connected = true }) }

func (m *master) Failing(cause error) { m.change(func() { m.lastError = cause }) }

func (m *master) SetLag(messages int64) {
	if messages < 0 {
		m.t.Errorf("the driver reports a lag of %d", messages)
	}
}
