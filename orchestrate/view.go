package orchestrate

import (
	"cmp"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// status returns how a live run stands. It is waiting unless some step of it is at work.
func status(s *store.State, run *store.Run) string {
	switch {
	case run.Forced || len(run.Record.Plan) == 0:
		return record.Running
	case run.Paused:
		return record.Paused
	case slices.ContainsFunc(s.Steps(run), func(step *record.Step) bool { return liveStatus(s, step) == record.Running }):
		return record.Running
	}
	return record.Waiting
}

// liveStatus returns how a step of a live run stands. One whose nested runs all wait does so too.
func liveStatus(s *store.State, step *record.Step) string {
	if step.FansOut() {
		return record.Waiting // its children are at work, if anything is
	}
	if own := step.Status(); own != record.Running || step.Phase != record.Working || len(step.Calls) != len(step.Jobs) {
		return own
	}
	for j, jid := range step.Jobs {
		if nested := s.Runs.Get(step.Calls[j]); s.Jobs.Get(jid) != nil && (nested == nil || status(s, nested) == record.Running) {
			return record.Running
		}
	}
	return record.Waiting
}

func headView(s *store.State, jid string, head *store.RunHead) wire.RunView {
	return wire.RunView{
		JID: jid, Status: head.Status, User: head.User, Mods: head.Mods, Test: head.Test, Rule: head.Rule, Key: head.Key, Parent: head.Parent,
		Began: s.Clock.Wall(head.Began), Ended: s.Clock.Wall(head.Ended), Elapsed: elapsed(s, head.Began, head.Ended),
	}
}

// elapsed returns how long something took or, if it has no end, has taken so far.
func elapsed(s *store.State, began, ended int64) time.Duration {
	if ended == 0 {
		ended = max(s.Time, clock.Now().UnixMicro()-s.Clock.Offset())
	}
	return time.Duration(ended-began) * time.Microsecond
}

// Show returns a run with its steps. Secrets are masked.
func Show(s *store.State, query wire.RunQuery) (wire.RunView, error) {
	var steps []*record.Step
	var view wire.RunView
	run := cmp.Or(s.Runs.Get(query.JID), rendering(s, query.JID))
	if run != nil {
		steps, view = s.Steps(run), liveView(s, run, status(s, run))
	} else if ended := s.EndedRun(query.JID); ended != nil {
		run, steps, view = ended.Run, ended.Steps, headView(s, query.JID, s.RunHeads.Get(query.JID))
	} else {
		return view, unknownRun(s, query.JID)
	}
	view.Job, view.Env, view.Lock, view.Notes = run.Job, run.Record.Env, run.Record.Lock, append(notesOf(run), machineNotes(s, run)...)
	view.Version = runVersion(run, view.Ended != 0)
	plan, places := run.Record.Plan, make([]int, len(steps))
	byKey, parsed := map[string]int{}, newParsedPlan(plan)
	view.History = historyViews(s, parsed, run)
	for i := range plan {
		if plan[i].Role == requisite.Probe {
			continue
		}
		places[i] = len(view.Steps)
		view.Steps = append(view.Steps, viewOf(s, parsed, i, steps, &view, query.Brief))
		byKey[value.Str(plan[i].Chunk.Key())] = places[i]
	}
	if !query.Brief {
		view.Earlier = attemptViews(s, parsed, run.Earlier, &view)
		newDetails(s, parsed, run, steps).addAll(&view)
	}
	for i := 0; i < len(plan) && !query.Brief; i++ {
		for _, need := range plan[i].Needs {
			for _, on := range need.On {
				if plan[on].Role == requisite.Probe { // it stands for the step of which it is a dry run
					places[on] = byKey[value.Str(plan[on].Chunk.Key())]
				}
				if plan[i].Role != requisite.Probe {
					view.Steps[places[i]].Needs = append(view.Steps[places[i]].Needs, wire.StepNeed{Kind: need.Kind, On: places[on]})
				}
			}
		}
	}
	return view, nil
}

func attemptViews(s *store.State, parsed *parsedPlan, attempts []store.Attempt, run *wire.RunView) (views []wire.AttemptView) {
	for _, attempt := range attempts {
		view := wire.AttemptView{Status: attempt.Status, RetriedBy: attempt.RetriedBy, Ended: s.Clock.Wall(attempt.Ended)}
		for _, step := range attempt.Steps {
			if parsed.plan[step.PlanIndex()].Role != requisite.Probe {
				view.Steps = append(view.Steps, storedView(s, parsed, step, run))
			}
		}
		views = append(views, view)
	}
	return views
}

// StepStatuses returns the status that Show gives each step of a run's plan, or nil if the run is not kept.
func StepStatuses(s *store.State, jid string) (statuses []string) {
	view, err := Show(s, wire.RunQuery{JID: jid, Brief: true})
	if err != nil {
		return nil
	}
	for _, step := range view.Steps {
		statuses = append(statuses, make([]string, step.Index-len(statuses))...) // a probe is not shown
		statuses = append(statuses, step.Status)
	}
	return statuses
}

func stepView(s *store.State, parsed *parsedPlan, i int, step *record.Step, run *wire.RunView, brief bool) wire.StepView {
	planned := &parsed.plan[i]
	chunk := &planned.Chunk
	view := wire.StepView{
		ID: shown(chunk.ID.V), Address: parsed.address(i), Index: i, Function: chunk.Function(), Parallel: planned.Parallel, Status: liveStatus(s, step),
	}
	if !brief {
		view.Name.V, view.Tries = value.Mask(chunk.Name()), tryViews(s, step)
	}
	if view.Status == record.NotStarted {
		if run.Status == record.Cancelled {
			view.Status = record.Cancelled
		} else if run.Ended != 0 {
			view.Status = string(requisite.Blocked)
		}
		return view
	}
	view.Started, view.Attempt, view.Jobs = s.Clock.Wall(step.Started), step.Attempt, step.Jobs
	view.Waves = waveViews(step, brief)
	if step.Status() == record.Waiting {
		view.WaitsFor, view.Version = string(step.Phase), approvalVersion(step)
	}
	var ended int64
	if step.Result != nil {
		ended = step.Started + step.Result.Duration.Microseconds()
	}
	view.Ended, view.Elapsed = s.Clock.Wall(ended), elapsed(s, step.Started, ended)
	if brief && step.Result != nil {
		return view
	}
	if step.Result != nil {
		view.Result = value.Mask(step.Result.Dict()).(*value.Dict)
	}
	for _, jid := range step.Calls {
		if s.Runs.Get(jid) != nil || s.RunHeads.Get(jid) != nil {
			view.Runs = append(view.Runs, jid)
		}
	}
	for _, jid := range step.Jobs {
		if job := s.Job(jid); job != nil && job.Record.Spec.Kind == wire.Local {
			view.Answered, view.Targets = len(job.Answered), len(job.Record.Minions)
		}
	}
	return view
}
