package store

import (
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
)

// PlanIndex returns the position in the plan of the step with an index. A child has that of its parent.
func (r *Run) PlanIndex(index int) int {
	for _, children := range r.Children {
		if children.First <= index && index < children.End() {
			return children.Parent
		}
	}
	return index
}

// stepCount returns the index after that of the run's last step or child.
func (r *Run) stepCount() int {
	count := len(r.Record.Plan)
	for _, children := range r.Children {
		count = max(count, children.End())
	}
	return count
}

// putStep stores a step of a live run, and notes where its children are.
func (s *State) putStep(step *record.Step) {
	s.steps.put(stepKey(step.Run, step.Index), step)
	if step.Items == nil {
		return
	}
	if run := s.Runs.Get(step.Run); !slices.Contains(run.Children, step.Children()) {
		run.Children = append(run.Children, step.Children())
		s.Runs.put(step.Run, run)
	}
}
