package rules

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// Simulation runs rules on a clock of its own, and keeps their windows in memory.
type Simulation struct {
	engine Engine
	state  memory
}

// Outcome is a decision, with its time and the event that it is about.
type Outcome struct {
	Decision
	Time  int64
	Event *wire.Logged
}

// NewSimulation returns a simulation in which nothing has happened.
func NewSimulation(set *Set) *Simulation {
	return &Simulation{Engine{Set: set}, memory{windows: map[string]*record.WindowState{}, held: map[string]heldEvent{}, keys: map[string]int{}}}
}

// Advance moves the clock on to a time in Unix microseconds, and returns what rules decide about the events they held.
func (s *Simulation) Advance(to int64) []Outcome {
	s.state.outcomes = nil
	for next := s.engine.Next(); next != 0 && next <= to; next = s.engine.Next() {
		s.state.now = next
		s.engine.Wake(&s.state)
	}
	s.state.now = max(s.state.now, to)
	return s.state.outcomes
}

// Send advances to an event's time, and then delivers it. The grains are those of its sender.
func (s *Simulation) Send(event *wire.Logged, grains *value.Dict) []Outcome {
	s.Advance(event.Time)
	s.state.event, s.state.grains = event, grains
	s.engine.Event(&s.state, event.Tag, "")
	return s.state.outcomes
}

type heldEvent struct {
	event *wire.Logged
	item  *record.Item
}

type memory struct {
	now      int64
	event    *wire.Logged
	grains   *value.Dict
	windows  map[string]*record.WindowState
	held     map[string]heldEvent
	keys     map[string]int
	outcomes []Outcome
}

func (m *memory) Now() int64                           { return m.now }
func (m *memory) Wall() int64                          { return m.now }
func (m *memory) Event() *wire.Logged                  { return m.event }
func (m *memory) Grains(string) *value.Dict            { return m.grains }
func (m *memory) Window(id string) *record.WindowState { return m.windows[id] }
func (m *memory) Keys(rule string) int                 { return m.keys[rule] }

func (m *memory) Decide(d Decision) {
	id, event := record.RuleKey(d.Rule, d.Key), m.event
	if d.Timed {
		event = m.held[id].event
		d.About(m.held[id].item)
	}
	if event != nil {
		m.outcomes = append(m.outcomes, Outcome{d, m.now, event})
	}
	if d.Change == nil {
		return
	}
	before := len(m.windows)
	m.windows[id] = d.Change.Apply(m.windows[id], m.now)
	if m.windows[id] == nil {
		delete(m.windows, id)
	}
	m.keys[d.Rule] += len(m.windows) - before
	if d.Change.Hold {
		m.held[id] = heldEvent{event, d.Item}
	} else if d.Change.Due == 0 {
		delete(m.held, id)
	}
}
