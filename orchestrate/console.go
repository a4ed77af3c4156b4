package orchestrate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// ShowStep returns one step of a run, and reads no other's result. Secrets are masked.
func ShowStep(s *store.State, query wire.StepQuery) (wire.StepDetail, error) {
	var steps []*record.Step
	var head wire.RunView
	run := s.Runs.Get(query.JID)
	if run != nil {
		steps = s.Steps(run)
	} else if ended := s.EndedRuns.Get(query.JID); ended != nil {
		run, steps, head = ended.Run, ended.Steps, headView(s, query.JID, s.RunHeads.Get(query.JID))
	} else {
		return wire.StepDetail{}, unknownRun(s, query.JID)
	}
	before := query.Position
	for i := range run.Record.Plan {
		if planned := &run.Record.Plan[i]; planned.Role != requisite.Probe {
			before--
			if before == -1 {
				parsed := newParsedPlan(run.Record.Plan)
				view := viewOf(s, parsed, i, steps, &head, false)
				newDetails(s, parsed, run, steps).add(&view)
				return stepDetail(s, view), nil
			}
		}
	}
	return wire.StepDetail{}, fmt.Errorf("the run %s has no step at position %d", query.JID, query.Position)
}

func stepDetail(s *store.State, view wire.StepView) wire.StepDetail {
	detail := wire.StepDetail{StepView: view}
	if len(view.Waves) > 1 && view.Result != nil {
		return detail // no one job has the returns of all waves, and the result has
	}
	for _, jid := range append(slices.Clone(view.Jobs), view.Result.Str("__jid__")) {
		if job := s.Job(jid); job != nil && job.Record.Spec.Kind == wire.Local {
			detail.MinionJob = cmp.Or(detail.MinionJob, jid)
		}
	}
	if detail.MinionJob != "" && view.Result != nil {
		detail.Result = view.Result.Clone()
		detail.Result.Set("changes", value.NewDict())
	}
	return detail
}

// OutcomeOf says in one word what a minion's verdict comes to. States is true if the job applied states.
func OutcomeOf(ret *wire.Return, states bool) string {
	var found stateSummary
	if states {
		found = surveyStates(ret)
	}
	switch {
	case jobs.NotReached(ret):
		return string(notReached)
	case ret.Verdict != wire.Returned:
		return string(ret.Verdict)
	case found.failure != "" || ret.Code != 0 || ret.Value.V == false:
		return string(requisite.Failed)
	case found.pending:
		return string(requisite.WouldChange)
	case found.changed:
		return "changed"
	}
	return "ok"
}
