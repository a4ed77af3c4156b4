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
	return value.NewDict("jid", run.JID, "status", run.Status, "cancelling", run.Cancelling, "mods", run.Mods, "user", run.User, "test", run.Test,
		"started", stampOrNone(run.Began), "ended", stampOrNone(run.Ended),
		"rule", textOrNone(run.Rule), "key", textOrNone(run.Key), "parent", textOrNone(run.Parent))
}

// Summaries returns a list of runs as programs read it.
func Summaries(runs []RunView) *value.List {
	list := value.NewList()
	for _, run := range runs {
		list.Items = append(list.Items, run.Summary())
	}
	return list
}

func textOrNone(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (w *Wait) document() any {
	if w == nil {
		return nil
	}
	wait := value.NewDict("deadline", stampOrNone(w.Deadline))
	switch {
	case w.Lock != "":
		wait.Update(value.NewDict("lock", w.Lock, "holder", value.NewDict("jid", w.HolderRun, "step", textOrNone(w.HolderStep))))
	case w.Tag != "":
		wait.Update(value.NewDict("tag", w.Tag, "missing", value.Strings(w.Missing)))
	case w.Question != "":
		wait.Update(value.NewDict("question", w.Question, "approvers", value.Strings(w.Approvers), "not_requester", w.NotRequester))
	}
	return wait
}

func triesDocument(tries []TryView) *value.List {
	list := value.NewList()
	for _, try := range tries {
		list.Items = append(list.Items, value.NewDict("attempt", try.Attempt, "status", try.Status, "comment", try.Comment,
			"ended", stampOrNone(try.Ended), "jobs", value.Strings(try.Jobs)))
	}
	return list
}

// Document returns a run with its steps, as programs read it.
func (run RunView) Document() *value.Dict {
	earlier := value.NewList()
	for _, attempt := range run.Earlier {
		earlier.Items = append(earlier.Items, value.NewDict("status", attempt.Status, "ended", stampOrNone(attempt.Ended),
			"retried_by", attempt.RetriedBy, "steps", stepsDocument(attempt.Steps)))
	}
	whole := run.Summary()
	whole.Update(value.NewDict("saltenv", run.Env, "lock", run.Lock, "notes", run.Notes, "job", run.Job, "version", run.Version,
		"url", textOrNone(run.URL), "pillar", run.Pillar.Clone(), "wait", run.Wait.document(),
		"steps", stepsDocument(run.Steps), "earlier_attempts", earlier, "history", historyDocument(run.History)))
	return whole
}

func historyDocument(commands []CommandView) *value.List {
	history := value.NewList()
	for _, command := range commands {
		history.Items = append(history.Items, value.NewDict("action", command.Action, "user", command.User, "time", Stamp(command.Time),
			"step", textOrNone(command.Step), "comment", command.Comment, "with_master", command.WithMaster))
	}
	return history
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
		entry.Update(value.NewDict("target", step.Target.V, "arguments", step.Args.Clone(),
			"earlier_attempts", triesDocument(step.Tries), "wait", step.Wait.document()))
		entry.Update(step.Result)
		if step.WaitsFor != "" {
			entry.Set("waits_for", step.WaitsFor)
		}
		if step.Version != "" {
			entry.Set("version", step.Version)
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
