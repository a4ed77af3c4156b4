package store

import (
	"strconv"

	"github.com/natronhq/natron/internal/record"
)

// RunTables hold orchestrations by job id. A live run's steps are rows of their own, so that a checkpoint writes only
// those that changed.
type RunTables struct {
	Runs      Live[Run]
	steps     Live[record.Step]
	EndedRuns Archive[EndedRun]
}

func (t *RunTables) tables() map[string]table {
	return map[string]table{"runs": &t.Runs, "steps": &t.steps, "runs.ended": &t.EndedRuns}
}

// Run is a run's plan and beginning.
type Run struct {
	Record *record.Run `cbor:"1,keyasint"`
	Time   int64       `cbor:"2,keyasint"`
	// Effect is the cause of the run's steps.
	Effect record.Cause `cbor:"3,keyasint"`
}

// EndedRun is a run and all that became of it.
type EndedRun struct {
	Run    *Run           `cbor:"1,keyasint"`
	Steps  []*record.Step `cbor:"2,keyasint"`
	Status string         `cbor:"3,keyasint"`
	Time   int64          `cbor:"4,keyasint"`
}

func stepKey(jid string, index int) string { return jid + "/" + strconv.Itoa(index) }

// Steps returns the state of each step of a live run, or nil where it has none.
func (t *RunTables) Steps(run *Run) []*record.Step {
	steps := make([]*record.Step, len(run.Record.Plan))
	for i := range steps {
		steps[i] = t.steps.Get(stepKey(run.Record.JID, i))
	}
	return steps
}

func (s *State) foldRuns(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Run:
		s.Runs.put(body.JID, &Run{Record: body, Time: r.Time, Effect: r.Effect()})
	case *record.Step:
		s.steps.put(stepKey(body.Run, body.Index), body)
	case *record.RunEnd:
		run := s.Runs.Get(body.JID)
		s.EndedRuns.put(body.JID, &EndedRun{Run: run, Steps: s.Steps(run), Status: body.Status, Time: r.Time})
		for i := range run.Record.Plan {
			s.steps.delete(stepKey(body.JID, i))
		}
		s.Runs.delete(body.JID)
	}
}
