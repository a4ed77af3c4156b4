package requisite

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Machine says which steps of a plan may start. A step may once what it needs, and every earlier step that is not
// parallel, has ended. The work of a whole run is linear in its steps and requisites.
type Machine struct {
	plan       Plan
	results    []*Result
	started    []bool
	waiting    []int   // for each step, how many of its needs have not ended
	dependents [][]int // for each step, those that need it
	triggers   []bool  // for each step, whether another acts on its changes
	reached    int     // every step before this one that is not parallel has ended, but for the last such
	ready      []int
	running    int
	halted     bool
}

// Decision is what to do with a step whose turn has come.
type Decision struct {
	Index int
	// Result, if set, ends the step without running it.
	Result *Result
	// Watched is true if something that the step watches or listens to has changed.
	Watched bool
}

// Start returns a machine at the beginning of a plan. To resume a run, call Resume and Finish for what is stored.
func (p Plan) Start() *Machine {
	m := &Machine{
		plan: p, results: make([]*Result, len(p)), started: make([]bool, len(p)),
		waiting: make([]int, len(p)), dependents: make([][]int, len(p)), triggers: make([]bool, len(p)),
	}
	for i := range p {
		for _, need := range p[i].Needs {
			for _, on := range need.On {
				m.waiting[i]++
				m.triggers[on] = m.triggers[on] || !strings.HasPrefix(need.Kind, "require") && !strings.HasPrefix(need.Kind, "onfail")
				m.dependents[on] = append(m.dependents[on], i)
			}
		}
	}
	m.advance()
	return m
}

func (m *Machine) advance() {
	for m.reached < len(m.plan) && (m.reached == 0 || m.plan[m.reached-1].Parallel || m.results[m.reached-1] != nil) {
		if m.waiting[m.reached] == 0 {
			m.ready = append(m.ready, m.reached)
		}
		m.reached++
	}
}

// Next returns a step whose turn has come, and counts it as started until Finish is called for it.
func (m *Machine) Next() (Decision, bool) {
	for len(m.ready) > 0 && !m.halted {
		i := m.ready[0]
		m.ready = m.ready[1:]
		if !m.started[i] {
			m.Resume(i)
			return m.Decide(i), true
		}
	}
	return Decision{}, false
}

// Resume counts a step as started, so that Next does not return it.
func (m *Machine) Resume(i int) {
	if !m.started[i] {
		m.started[i] = true
		m.running++
	}
}

// Finish takes a step's result.
func (m *Machine) Finish(i int, result *Result) {
	m.Resume(i)
	m.running--
	m.results[i] = result
	if result.Failed() && m.plan[i].Failhard {
		m.Halt()
	}
	for _, dependent := range m.dependents[i] {
		m.waiting[dependent]--
		if m.waiting[dependent] == 0 && dependent < m.reached {
			m.ready = append(m.ready, dependent)
		}
	}
	m.advance()
}

// Halt starts no further step.
func (m *Machine) Halt() { m.halted = true }

// Done reports whether nothing is running and nothing more will start.
func (m *Machine) Done() bool {
	return m.running == 0 && (m.halted || !slices.ContainsFunc(m.ready, func(i int) bool { return !m.started[i] }))
}

// Results returns each step's result, or nil where it has none. The caller does not change them.
func (m *Machine) Results() []*Result { return m.results }

// Dependents returns the steps that have step i among their requisites.
func (m *Machine) Dependents(i int) []int { return m.dependents[i] }

// TriggersOthers reports whether another step acts on the changes of step i.
func (m *Machine) TriggersOthers(i int) bool { return m.triggers[i] }

// ChangedWatches returns the steps that step i watches or listens to, and that have made changes. All have ended.
func (m *Machine) ChangedWatches(i int) (changed []int) {
	for _, need := range m.plan[i].Needs {
		if need.Kind != "listen" && !strings.HasPrefix(need.Kind, "watch") {
			continue
		}
		for _, on := range need.On {
			if m.results[on].Changed() {
				changed = append(changed, on)
			}
		}
	}
	return changed
}

func notNeeded(why string) *Result {
	result := Resultf(Skipped, "Not run, because %s.", why)
	result.Extra = value.NewDict("__state_ran__", false)
	return result
}

// Decide evaluates the requisites of a step, all of which have ended.
func (m *Machine) Decide(i int) Decision {
	step, d := &m.plan[i], Decision{Index: i}
	if step.Fault != "" {
		d.Result = Resultf(Failed, "%v", step.Chunk.Origin.Errorf("%s", step.Fault))
		return d
	}
	var blockers []string
	// unchanged holds, for onchanges and prereq and listen, whether none of their targets has changed.
	unchanged := map[string]bool{}
	for _, need := range step.Needs {
		var failed []string
		changed := false
		for _, on := range need.On {
			if result := m.results[on]; result.Failed() {
				failed = append(failed, value.Str(value.Mask(m.plan[on].Chunk.ID.V)))
			} else if result.Changed() || result.Status == WouldChange {
				changed = true
			}
		}
		kind, variant, _ := strings.Cut(need.Kind, "_")
		switch {
		case kind == "onfail":
			if len(failed) == 0 || variant == "all" && len(failed) < len(need.On) {
				d.Result = notNeeded("its onfail requisites did not fail")
			}
		case kind != "listen" && (len(failed) == len(need.On) || len(failed) > 0 && variant != "any"):
			blockers = append(blockers, failed...)
		case kind == "watch" || kind == "listen" && changed:
			d.Watched = d.Watched || changed
		case kind != "require":
			soFar, seen := unchanged[kind]
			unchanged[kind] = !changed && (soFar || !seen)
		}
	}
	for _, kind := range kinds {
		if unchanged[kind] {
			d.Result = notNeeded("its " + kind + " requisites have no changes")
		}
	}
	if blockers != nil {
		d.Result = Resultf(Blocked, "One or more requisite failed: %s", strings.Join(slices.Compact(blockers), ", "))
	}
	return d
}
