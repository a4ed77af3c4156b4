// Package orchestrate runs orchestrations. A Machine is one run as a pure function of its stored plan and steps. The
// Driver commits what a machine decides, and the jobs in that commit are then sent.
package orchestrate

import (
	"maps"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// Machine is one run. It does no I/O and reads no clock; times are Unix microseconds.
type Machine struct {
	run   *record.Run
	steps []*record.Step
	order *requisite.Machine
	// waits holds the waits that are listening, by step.
	waits map[int]*wait
}

// Move is a step's new state, and the jobs to start with it.
type Move struct {
	Step *record.Step
	Jobs []wire.Spec
}

// NewMachine returns a run's machine in the state that its stored steps describe.
func NewMachine(run *record.Run, stored []*record.Step) *Machine {
	m := &Machine{run: run, steps: make([]*record.Step, len(run.Plan)), order: run.Plan.Start(), waits: map[int]*wait{}}
	for _, step := range stored {
		if step != nil {
			m.Apply(step)
		}
	}
	return m
}

// Apply takes a step's state, once that is in the log.
func (m *Machine) Apply(step *record.Step) {
	i := step.Index
	m.steps[i] = step
	if step.Result != nil {
		delete(m.waits, i)
		m.order.Finish(i, step.Result)
		return
	}
	if step.Started != 0 {
		m.order.Resume(i)
	}
	if m.waits[i] == nil && isWait(&m.run.Plan[i]) {
		if act := m.action(i); act.wait != nil {
			m.waits[i] = act.wait
		}
	}
}

// step returns a copy of a step's state.
func (m *Machine) step(i int) *record.Step {
	if m.steps[i] == nil {
		return &record.Step{Run: m.run.JID, Index: i}
	}
	step := *m.steps[i]
	return &step
}

// End returns a step's state with a result.
func End(step *record.Step, result *requisite.Result, now int64) *record.Step {
	result.Started, result.Duration = step.Started, time.Duration(now-step.Started)*time.Microsecond
	step.Result = result
	return step
}

// Next returns the start of a step whose turn has come.
func (m *Machine) Next(now int64) (Move, bool) {
	decision, ok := m.order.Next()
	if !ok {
		return Move{}, false
	}
	step := m.step(decision.Index)
	step.Started = now
	if decision.Result != nil {
		return Move{Step: End(step, decision.Result, now)}, true
	}
	act := m.action(step.Index)
	switch {
	case act.result != nil:
		return Move{Step: End(step, act.result, now)}, true
	case act.wait != nil:
		step.Deadline = now + act.wait.Timeout.Microseconds()
		return Move{Step: act.wait.settle(step, now)}, true
	}
	return Move{Step: step, Jobs: act.jobs}, true
}

// Arm returns the waits that begin to listen because step i has begun: the one after it, and those that need it. For
// the run's own beginning, i is -1.
func (m *Machine) Arm(i int) []*record.Step {
	candidates := []int{i + 1}
	if i >= 0 {
		candidates = append(candidates, m.order.Dependents(i)...)
	}
	slices.Sort(candidates)
	var armed []*record.Step
	for _, next := range slices.Compact(candidates) {
		if next < len(m.steps) && m.steps[next] == nil && isWait(&m.run.Plan[next]) {
			armed = append(armed, m.step(next))
		}
	}
	return armed
}

// Listening reports whether Saw can return anything.
func (m *Machine) Listening() bool { return len(m.waits) > 0 }

// Saw returns the waits that an event changes.
func (m *Machine) Saw(r *record.Record, tag string) []*record.Step {
	var changed []*record.Step
	for _, i := range slices.Sorted(maps.Keys(m.waits)) {
		if step := m.waits[i].see(m.step(i), r, tag); step != nil {
			changed = append(changed, step)
		}
	}
	return changed
}

// Expire returns the end of a wait whose time has run out, or nil.
func (m *Machine) Expire(i int, now int64) *record.Step {
	if m.waits[i] == nil || now < m.steps[i].Deadline {
		return nil
	}
	return m.waits[i].settle(m.step(i), now)
}

// Judge returns the end of a step whose jobs have ended, given each job's verdicts.
func (m *Machine) Judge(i int, returns [][]*wire.Return, now int64) *record.Step {
	return End(m.step(i), m.action(i).judge(returns), now)
}

// Done reports whether the run has ended.
func (m *Machine) Done() bool { return m.order.Done() }
