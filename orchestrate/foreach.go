package orchestrate

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
)

// fanOut is a step with for_each whose list is known. Each item has a child: a step with an index past those of the
// stored plan, which the machine adds to its own copy of that. A child goes through every phase as any step does.
type fanOut struct {
	record.Children
	items []any
	// next is the first child that may not have begun.
	next int
	// running holds the children that have begun and not ended.
	running map[int]bool
	// stopped is set once no further child is to begin.
	stopped bool
	// shared holds what the expressions of every child read. It is filled when first needed.
	shared *value.Dict
}

// fanOuts is what a machine knows of its steps with for_each.
type fanOuts struct {
	// fanOutOf holds them by their own index, and by that of each child.
	fanOutOf map[int]*fanOut
	// startable holds those that may have a child to begin, and endable those that may have ended.
	startable, endable []*fanOut
}

func (m *Machine) isChild(i int) bool { return i >= len(m.run.Plan) }

// planIndex returns the position of a step in the stored plan. A child has that of its parent.
func (m *Machine) planIndex(i int) int {
	if m.isChild(i) {
		return m.fanOutOf[i].Parent
	}
	return i
}

// childRecord returns what a step's record says of its item, or nil if it is no child.
func (m *Machine) childRecord(i int) *record.Child {
	if !m.isChild(i) {
		return nil
	}
	f := m.fanOutOf[i]
	return &record.Child{Parent: f.Parent, Index: i - f.First, Item: value.Box{V: f.items[i-f.First]}}
}

// fanOut returns the move that stores a step's list. A retried run keeps the list that it had.
func (m *Machine) fanOut(step *record.Step, o *options, now int64) Move {
	step.Attempt, step.Phase = 1, record.FanningOut
	if step.Items != nil {
		return Move{Step: step}
	}
	list, err := o.forEach.list.eval(m.variables(step.Index, o))
	var items *value.List
	if err == nil {
		items, err = itemsOf(list)
	}
	switch {
	case err != nil:
		return end(step, m.failure(step.Index, fmt.Errorf("for_each: %w", condition.WithItemLimit(err, maxItems))), now)
	case len(items.Items) == 0:
		return end(step, requisite.Resultf(requisite.Skipped, "Not run, because its for_each has no items."), now)
	}
	step.Items, step.FirstChild = items, len(m.steps)
	return Move{Step: step}
}

// applyParent takes the state of a step that has a list.
func (m *Machine) applyParent(step *record.Step) {
	f := m.fanOutOf[step.Index]
	if f == nil {
		f = &fanOut{Children: step.Children(), items: step.Items.Items, next: step.FirstChild, running: map[int]bool{}}
		m.addChildren(f)
	}
	m.review(f)
}

// addChildren makes room for the children of a step.
func (m *Machine) addChildren(f *fanOut) {
	if more := f.End() - len(m.steps); more > 0 {
		m.steps = append(m.steps, make([]*record.Step, more)...)
		m.options = append(m.options, make([]*options, more)...)
		m.plan = append(slices.Clip(m.plan), make(requisite.Plan, more)...)
	}
	planned := m.plan[f.Parent]
	planned.Needs, planned.Chunk.Args = nil, planned.Chunk.Args.Clone()
	for _, name := range []string{"for_each", "concurrency", "fire_event"} {
		planned.Chunk.Args.Delete(name)
	}
	o, _ := m.optionsOf(f.Parent) // a step with wrong options gets no list
	m.fanOutOf[f.Parent] = f
	for i := f.First; i < f.End(); i++ {
		m.plan[i], m.options[i], m.fanOutOf[i] = planned, o.forEach.child, f
	}
}

// applyChild takes the state of a child.
func (m *Machine) applyChild(step *record.Step) {
	i, f := step.Index, m.fanOutOf[step.Index]
	if step.Result == nil {
		if step.Started != 0 {
			f.running[i] = true
		}
		m.listen(i)
		return
	}
	delete(m.waits, i)
	delete(f.running, i)
	f.stopped = f.stopped || step.Result.Failed() && m.plan[i].Failhard
	m.review(f)
}

// review has the machine see whether a step can begin another child, or has ended.
func (m *Machine) review(f *fanOut) {
	m.startable, m.endable = append(m.startable, f), append(m.endable, f)
}

func (m *Machine) isFanningOut(f *fanOut) bool { return m.steps[f.Parent].FansOut() }

// hasMore reports whether a child is yet to begin, and makes that the next.
func (m *Machine) hasMore(f *fanOut) bool {
	for f.next < f.End() && m.steps[f.next].Status() != record.NotStarted {
		f.next++
	}
	return f.next < f.End() && !m.isHalted(f.next)
}

// isHalted reports whether a step that has made no attempt is to make none.
func (m *Machine) isHalted(i int) bool {
	return m.halted && !isAlways(&m.plan[i]) || m.isChild(i) && m.fanOutOf[i].stopped
}

// nextChild returns the beginning of a child for which its step's concurrency has room.
func (m *Machine) nextChild(now int64) (Move, bool) {
	for ; len(m.startable) > 0; m.startable = m.startable[1:] {
		f := m.startable[0]
		if move, ok := m.endIfDone(f, now); ok {
			return move, true // the run was halted between two children
		}
		if !m.isFanningOut(f) || !m.hasMore(f) || len(f.running) >= m.options[f.Parent].forEach.concurrency {
			continue
		}
		i := f.next
		f.next++
		f.running[i] = true
		return m.begin(requisite.Decision{Index: i, Watched: m.steps[f.Parent].Watched}, m.options[i], now), true
	}
	return Move{}, false
}

// EndFanOut returns the end of a step with for_each that has no child left to run. That starts nothing, so it is
// also for a run that is paused or cancelled.
func (m *Machine) EndFanOut(now int64) (Move, bool) {
	for len(m.endable) > 0 {
		f := m.endable[0]
		m.endable = m.endable[1:]
		if move, ok := m.endIfDone(f, now); ok {
			return move, true
		}
	}
	return Move{}, false
}

func (m *Machine) endIfDone(f *fanOut, now int64) (Move, bool) {
	if !m.isFanningOut(f) {
		return Move{}, false
	}
	interrupted := m.Interrupted(m.steps[f.Parent], now)
	f.stopped = f.stopped || interrupted
	if len(f.running) > 0 || m.hasMore(f) {
		return Move{}, false
	}
	step, result := m.copyStep(f.Parent), m.resultOfChildren(f)
	if interrupted && result.Failed() {
		why, cancelled := m.interruption(step, now)
		step.Cancelled, result.Comment.V = cancelled, value.Concat(why, " ", result.Comment.V)
	}
	return end(step, result, now), true
}

// CancelFanOut has a step with for_each begin no further child. The caller cancels those that have begun.
func (m *Machine) CancelFanOut(i int) {
	f := m.fanOutOf[i]
	f.stopped = true
	for child := range f.running {
		if !isActive(m.steps[child]) {
			delete(f.running, child) // its first move was postponed
		}
	}
	m.review(f)
}

// variables returns what the expressions of a step can read.
func (m *Machine) variables(i int, o *options) *value.Dict {
	if !m.isChild(i) {
		return o.variables(m.run, m.steps)
	}
	f := m.fanOutOf[i]
	if f.shared == nil {
		// The list is usually part of these, so work on them for each child would grow with its square.
		f.shared = value.NewDict()
		for name, v := range m.options[f.Parent].variables(m.run, m.steps).All() {
			f.shared.Set(name, condition.Share(v))
		}
	}
	variables := f.shared.Clone()
	variables.Set("item", f.items[i-f.First])
	variables.Set("index", int64(i-f.First))
	return variables
}

// lockOf returns the name of the lock that a step takes, or "".
func (m *Machine) lockOf(i int, o *options) (string, error) {
	if o.lockSlot == nil {
		return o.lock, nil
	}
	name, err := o.lockSlot.eval(m.variables(i, o))
	if err != nil {
		return "", fmt.Errorf("lock: %w", err)
	}
	return LockName(name)
}
