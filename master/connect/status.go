package connect

import (
	"sync"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// StatusMethod returns the state of every source and sink. The leader answers.
const StatusMethod wire.Method[wire.Nothing, []Status] = "connections"

// State is how a source or a sink is doing.
type State string

// The states of a connection.
const (
	Starting State = "starting"
	Up       State = "up"
	Down     State = "down"
	// Throttled is a sink whose server has asked it to wait, or a source that waits for room in the master's store.
	Throttled State = "throttled"
	// Removed is a sink that has a cursor, and is no longer configured.
	Removed State = "removed"
)

// The kinds of connection.
const (
	SourceKind = "source"
	SinkKind   = "sink"
)

// UnknownLag is the lag of a source that cannot tell.
const UnknownLag = -1

// Status describes a source or a sink. Times are Unix microseconds, and counts begin with the leader's term.
type Status struct {
	Kind, Name, Driver string
	State              State
	// Since is when the state began.
	Since int64
	// Lag is how many messages wait for a source, or how many records of the log a sink has yet to look at.
	Lag int64
	// LagSeconds is the age of the oldest of a sink's records.
	LagSeconds float64
	// Events counts what was stored or delivered, Refused what could not be, and Failures the failed attempts.
	Events, Refused, Failures int64
	// LastError stays after the connection has recovered.
	LastError     string
	LastErrorTime int64
}

// Documents returns statuses as commands and the API show them.
func Documents(all []Status) *value.List {
	list := value.NewList()
	for _, s := range all {
		d := value.NewDict("kind", s.Kind, "name", s.Name, "driver", s.Driver, "state", string(s.State), "since", nil,
			"lag", nil, "lag_seconds", nil, "events", s.Events, "refused", s.Refused, "failures", s.Failures,
			"last_error", nil, "last_error_time", nil)
		if s.Since != 0 {
			d.Set("since", wire.Stamp(s.Since))
		}
		if s.Lag != UnknownLag {
			d.Set("lag", s.Lag)
		}
		if s.Kind == SinkKind {
			d.Set("lag_seconds", s.LagSeconds)
		}
		if s.LastError != "" {
			d.Update(value.NewDict("last_error", s.LastError, "last_error_time", wire.Stamp(s.LastErrorTime)))
		}
		list.Items = append(list.Items, d)
	}
	return list
}

// health keeps the status of one connection. It is safe for concurrent use. The errors that it is given are scrubbed.
type health struct {
	mu     sync.Mutex
	status Status
}

func newHealth(kind, name, driver string) *health {
	return &health{status: Status{Kind: kind, Name: name, Driver: driver, State: Starting, Since: clock.Now().UnixMicro(), Lag: UnknownLag}}
}

func (h *health) get() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.status
}

func (h *health) update(change func(*Status)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.status)
}

// up notes that the connection works, and reports whether it was down.
func (h *health) up() (recovered bool) {
	h.update(func(s *Status) {
		recovered = s.State == Down
		s.enter(Up)
	})
	return recovered
}

// fail notes a failed attempt, and reports whether its state or its cause is new.
func (h *health) fail(state State, cause error) (isNew bool) {
	h.update(func(s *Status) {
		before := *s
		s.Failures++
		s.enter(state)
		s.setError(cause)
		isNew = s.State != before.State || s.LastError != before.LastError
	})
	return isNew
}

func (s *Status) enter(state State) {
	if s.State != state {
		s.State, s.Since = state, clock.Now().UnixMicro()
	}
}

func (s *Status) setError(cause error) {
	s.LastError, s.LastErrorTime = errorText(cause), clock.Now().UnixMicro()
}

// maxErrorText bounds a message, which may quote a server's answer.
const maxErrorText = 1000

func errorText(err error) string {
	text := []rune(err.Error()) // which also replaces what is not UTF-8
	return string(text[:min(len(text), maxErrorText)])
}
