package store

import "github.com/natronhq/natron/internal/ledger/record"

// stepTable holds the steps of live runs by stepKey.
type stepTable struct {
	// rows are as they are stored, and resolved holds the whole of those that have references.
	rows     Live[record.Step]
	resolved map[string]*record.Step
}

func (t *stepTable) get(key string) *record.Step {
	row := t.rows.Get(key)
	if row != nil && row.References != nil {
		return t.resolved[key]
	}
	return row
}

func (t *stepTable) put(key string, step *record.Step) {
	t.rows.put(key, step.Resolved(record.Omit))
	if step.References != nil {
		t.resolved[key] = step
	}
}

func (t *stepTable) delete(key string) {
	t.rows.delete(key)
	delete(t.resolved, key)
}

// resolveSteps is called once the tables are open.
func (s *State) resolveSteps() (err error) {
	defer catchUnreadable(&err)
	s.steps.resolved = map[string]*record.Step{}
	for key, row := range s.steps.rows.All() {
		for _, reference := range row.References {
			// A repair does not see a step that was only in the log.
			found := s.returns.Get(returnKey(reference.JID, reference.Minion))
			if found != nil && !found.is(reference) || found == nil && s.JobDamage(reference.JID) != nil {
				return damagedResult(row.Run)
			}
		}
		if row.References != nil {
			s.steps.resolved[key] = row.Resolved(s.returns.resolve)
		}
	}
	return nil
}

// resolved returns the run with the references of its steps resolved.
func (e *EndedRun) resolved(with record.Resolver) *EndedRun {
	steps := make([]*record.Step, len(e.Steps))
	for i, step := range e.Steps {
		steps[i] = step.Resolved(with)
	}
	return &EndedRun{Run: e.Run, Steps: steps}
}

// EndedRun returns a run that has ended and its steps, or nil.
func (s *State) EndedRun(jid string) *EndedRun {
	if row := s.endedRuns.Get(jid); row != nil {
		return row.resolved(s.returns.resolve)
	}
	return nil
}

// EndedPlan returns a run that has ended, or nil. It reads no return of its steps' jobs.
func (t *RunTables) EndedPlan(jid string) *Run {
	if row := t.endedRuns.Get(jid); row != nil {
		return row.Run
	}
	return nil
}
