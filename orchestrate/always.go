package orchestrate

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
)

// A run that has steps with "always" goes on through its plan after it is halted, and passes over the other steps. Nothing
// is stored for those, since a new leader passes over them again.

func isAlways(step *requisite.Step) bool { return step.Chunk.Args.Get("always") == true }

// startOrder returns the machine that orders a plan's steps, and whether any of them has "always".
func startOrder(plan requisite.Plan) (order *requisite.Machine, hasAlways bool) {
	for i := range plan {
		hasAlways = hasAlways || isAlways(&plan[i])
	}
	if hasAlways {
		plan = slices.Clone(plan)
		for i := range plan {
			plan[i].Failhard = false
		}
	}
	return plan.Start(), hasAlways
}

// countActive keeps the counts of the steps that have begun and not ended, given a step's new state.
func (m *Machine) countActive(step *record.Step) {
	change := 0
	if isActive(step) {
		change++
	}
	if isActive(m.steps[step.Index]) {
		change--
	}
	m.begun = m.begun || step.Started != 0
	m.active += change
	if m.hasAlways && isAlways(&m.plan[step.Index]) {
		m.activeAlways += change
	}
}

// startsNoMore reports whether the run is stopped, and has no step with "always" to run.
func (m *Machine) startsNoMore() bool { return m.stop != nil && (m.stop.Force || !m.hasAlways) }

// awaitsInterrupted reports whether a stopped run has interrupted steps that have yet to end.
func (m *Machine) awaitsInterrupted() bool { return m.stop != nil && m.active > m.activeAlways }

// passOver counts a step as blocked, for the requisites and expressions of those with "always".
func (m *Machine) passOver(i int, now int64) {
	step := m.copyStep(i)
	step.Started = now
	m.passedOver[i] = true
	m.Apply(end(step, halted(), now).Step)
}

// passOverFor passes over, ahead of their turn, the steps that an earlier leader had passed over for a stored one to begin.
func (m *Machine) passOverFor(step *record.Step) {
	if !m.hasAlways || step.Child != nil || step.Attempt == 0 && !isActive(step) || !isAlways(&m.plan[step.Index]) {
		return
	}
	o, _ := m.optionsOf(step.Index)
	earlier := slices.Clone(o.reads)
	for _, need := range m.plan[step.Index].Needs {
		earlier = append(earlier, need.On...)
	}
	for _, on := range earlier {
		if m.steps[on].Status() == record.NotStarted {
			m.passOver(on, step.Started)
		}
	}
}

// withoutFailure returns the result of a step whose onfail holds only because of steps that were passed over, and else nil.
// Those never ran, so there is nothing of theirs to handle.
func (m *Machine) withoutFailure(i int) *requisite.Result {
	if len(m.passedOver) == 0 {
		return nil
	}
	failed := func(on int) bool { return !m.passedOver[on] && m.order.Results()[on].Failed() }
	for _, need := range m.plan[i].Needs {
		met := slices.ContainsFunc(need.On, failed)
		if need.Kind == "onfail_all" {
			met = !slices.ContainsFunc(need.On, func(on int) bool { return !failed(on) })
		}
		if strings.HasPrefix(need.Kind, "onfail") && !met {
			return requisite.Resultf(requisite.Skipped, "Not run, because the run was halted before its onfail requisites began.")
		}
	}
	return nil
}

// results returns each step's result, or nil where it has none or was passed over.
func (m *Machine) results() []*requisite.Result {
	results := slices.Clone(m.order.Results())
	for i := range m.passedOver {
		results[i] = nil
	}
	return results
}
