package wire

import "github.com/natronhq/natron/internal/lang/value"

func stampOrNone(micros int64) any {
	if micros == 0 {
		return nil
	}
	return Stamp(micros)
}

// Summary returns a run without its steps, as programs read it.
func (run RunView) Summary() *value.Dict {
	return value.NewDict("jid", run.JID, "status", run.Status, "mods", run.Mods, "user", run.User, "test", run.Test,
		"started", stampOrNone(run.Began), "ended", stampOrNone(run.Ended))
}

// Document returns a run with its steps, as programs read it.
func (run RunView) Document() *value.Dict {
	earlier := value.NewList()
	for _, attempt := range run.Earlier {
		earlier.Items = append(earlier.Items, value.NewDict("status", attempt.Status, "ended", stampOrNone(attempt.Ended),
			"retried_by", attempt.RetriedBy, "steps", stepsDocument(attempt.Steps)))
	}
	whole := run.Summary()
	whole.Update(value.NewDict("saltenv", run.Env, "lock", run.Lock, "notes", run.Notes, "job", run.Job,
		"steps", stepsDocument(run.Steps), "earlier_attempts", earlier))
	return whole
}

func stepsDocument(views []StepView) *value.List {
	steps := value.NewList()
	for _, step := range views {
		needs := value.NewList()
		for _, need := range step.Needs {
			needs.Items = append(needs.Items, value.NewDict("kind", need.Kind, "on", need.On))
		}
		entry := value.NewDict("id", step.ID, "address", step.Address, "function", step.Function, "name", step.Name.V, "status", step.Status,
			"result", nil, "changes", value.NewDict(), "comment", "", "started", stampOrNone(step.Started), "ended", stampOrNone(step.Ended),
			"attempts", step.Attempt, "jobs", step.Jobs, "runs", step.Runs,
			"needs", needs, "parallel", step.Parallel, "answered", step.Answered, "targets", step.Targets)
		entry.Update(step.Result)
		if step.WaitsFor != "" {
			entry.Set("waits_for", step.WaitsFor)
		}
		if step.ItemCount > 0 {
			entry.Update(value.NewDict("item_count", step.ItemCount, "items_ended", step.ItemsEnded, "items", stepsDocument(step.Items)))
		}
		if step.Item != nil {
			entry.Update(value.NewDict("item", step.Item.Value.V, "index", step.Item.Index))
		}
		if step.Waves != nil {
			entry.Set("waves", wavesDocument(step.Waves))
		}
		steps.Items = append(steps.Items, entry)
	}
	return steps
}

func wavesDocument(views []WaveView) *value.List {
	waves := value.NewList()
	for _, wave := range views {
		waves.Items = append(waves.Items, value.NewDict("status", wave.Status, "job", wave.Job, "minions", wave.Minions))
	}
	return waves
}
