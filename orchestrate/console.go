package orchestrate

import (
	"cmp"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// ShowStep returns one step of a run, and reads no other's result. Secrets are masked.
func ShowStep(s *store.State, query wire.StepQuery) (wire.StepDetail, error) {
	found, err := findStep(s, query)
	if err != nil {
		return wire.StepDetail{}, err
	}
	parsed := newParsedPlan(found.run.Record.Plan)
	view := viewOf(s, parsed, found.index, found.steps, &found.head, false)
	newDetails(s, parsed, found.run, found.steps).add(&view)
	return stepDetail(s, view), nil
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
