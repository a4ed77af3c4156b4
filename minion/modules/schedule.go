package modules

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/minion/runtime"
)

func scheduleFunctions() []*runtime.Func {
	return []*runtime.Func{
		onEntries("schedule", "list", "List the scheduled jobs.", scheduleList, fn.ReadOnly),
		onEntries("schedule", "is_enabled", "Return a job, or without a name whether the schedule runs.", scheduleIsEnabled, fn.ReadOnly),
		onEntries("schedule", "show_next_fire_time", "Return when a job runs next.", scheduleNext, fn.ReadOnly),
		onEntries("schedule", "build_schedule_item", "Return the job that schedule.add would add.", scheduleBuild, fn.ReadOnly),
		onEntries("schedule", "add", "Add a job to the schedule.", schedulePut(false)),
		onEntries("schedule", "modify", "Replace a job. Its function stays unless another is given.", schedulePut(true)),
		onEntries("schedule", "delete", "Remove a job.", scheduleDelete),
		onEntries("schedule", "purge", "Remove every job that is not from pillar.", schedulePurge),
		onEntries("schedule", "enable", "Let the schedule run.", scheduleSwitch(true)),
		onEntries("schedule", "disable", "Stop the schedule.", scheduleSwitch(false)),
		onEntries("schedule", "enable_job", "Let one job run.", scheduleJobSwitch(true)),
		onEntries("schedule", "disable_job", "Keep one job from running.", scheduleJobSwitch(false)),
		onEntries("schedule", "run_job", "Start a job now.", scheduleRun),
		onEntries("schedule", "save", "Keep the changes that were made with persist=False.", saveEntries),
		onEntries("schedule", "reload", "Drop the changes that were made with persist=False.", revertEntries),
	}
}

// job returns a scheduled job as it is listed, or nil.
func (v entryView) job(name string) *value.Dict {
	entry, ok := v.entry(name).(*value.Dict)
	if !ok || schedule.IsSetting(name) {
		return nil
	}
	entry = entry.DeepCopy()
	if !entry.Has("enabled") {
		entry.Set("enabled", true)
	}
	if !entry.Has("name") {
		entry.Set("name", name)
	}
	return entry
}

func noScheduledJob(name string) *value.Dict {
	return entryRefusal("There is no scheduled job %q.", name)
}

type scheduleListArgs struct {
	All      bool       `arg:"show_all" doc:"Also list the jobs whose names begin with two underscores, which never run."`
	Disabled bool       `arg:"show_disabled" default:"True" doc:"Also list the jobs that are disabled."`
	Where    string     `arg:"where" doc:"List only the jobs of pillar, or only those of opts."`
	AsYAML   bool       `arg:"return_yaml" default:"True" doc:"Return YAML text, and not data."`
	_        fn.Ignores `arg:"offline"`
}

func scheduleList(_ context.Context, _ *runtime.Env, v entryView, a scheduleListArgs) (any, error) {
	listed := value.NewDict()
	for key, written := range v.Entries(v.pillar).All() {
		name, inPillar := value.Str(key), v.pillar.Dict("schedule").Has(key)
		switch job := v.job(name); {
		case a.Where == "pillar" && !inPillar, a.Where == "opts" && inPillar, strings.HasPrefix(name, "__") && !a.All:
		case job == nil:
			listed.Set(name, value.Copy(written))
		case a.Disabled || value.Truth(job.Get("enabled")):
			listed.Set(name, job)
		}
	}
	return entryListing("schedule", listed, a.AsYAML)
}

type scheduleQueryArgs struct {
	Name string `arg:"name" doc:"The job's name."`
}

func scheduleIsEnabled(_ context.Context, _ *runtime.Env, v entryView, a scheduleQueryArgs) (any, error) {
	if a.Name == "" {
		return v.entry("enabled") != false, nil
	}
	return v.job(a.Name).Clone(), nil
}

func scheduleNext(_ context.Context, _ *runtime.Env, v entryView, a scheduleQueryArgs) (any, error) {
	if v.job(a.Name) == nil {
		return noScheduledJob(a.Name), nil
	}
	if v.services == nil {
		return nil, runtime.ErrNoDaemon
	}
	next := v.services.NextRun(a.Name)
	if next.IsZero() {
		return value.NewDict("result", true, "comment", "The job has no further run."), nil
	}
	return value.NewDict("result", true, "next_fire_time", next.Format("2006-01-02T15:04:05")), nil
}

type scheduleChangeArgs struct {
	entryTestArgs
	Persist bool       `arg:"persist,keyword" default:"True" doc:"Keep the change across restarts."`
	_       fn.Ignores `arg:"offline"`
}

type scheduleJobArgs struct {
	Name string `arg:"name,required" doc:"The job's name."`
	scheduleChangeArgs
}

type schedulePutArgs struct {
	scheduleJobArgs
	Args   *[]any      `arg:"job_args,keyword" doc:"The function's positional arguments."`
	Kwargs *value.Dict `arg:"job_kwargs,keyword" doc:"The function's keyword arguments."`
	More   *value.Dict `arg:"**" doc:"The job's function, times and other keys."`
}

// item returns the entry that the arguments describe.
func (a schedulePutArgs) item(env *runtime.Env, v entryView) (*value.Dict, error) {
	if schedule.IsSetting(a.Name) || strings.HasPrefix(a.Name, "__") || a.Name == "" {
		return nil, fmt.Errorf("a job cannot have the name %q", a.Name)
	}
	item := value.NewDict("name", a.Name, "maxrunning", 1, "enabled", true, "jid_include", true)
	item.Update(a.More)
	if a.Args != nil {
		item.Set("args", value.NewList(*a.Args...))
	}
	if a.Kwargs != nil {
		item.Set("kwargs", a.Kwargs)
	}
	job, err := schedule.Parse(a.Name, item, env.Whens(v.pillar))
	if err != nil {
		return nil, err
	}
	for _, warning := range job.Warnings {
		env.Log.Warn("a key of a scheduled job has no effect", "job", a.Name, "cause", warning)
	}
	if f, _ := env.Find(job.Function); f != nil { // a function that is missing may be synced before its turn
		if err := f.Check(job.Call().Arguments()); errors.Is(err, fn.ErrUnquoted) {
			return nil, err
		}
	}
	return item, nil
}

func scheduleBuild(_ context.Context, env *runtime.Env, v entryView, a schedulePutArgs) (any, error) {
	item, err := a.item(env, v)
	if err != nil {
		return entryRefusal("%v", err), nil
	}
	return item, nil
}

func schedulePut(replace bool) func(context.Context, *runtime.Env, entryView, schedulePutArgs) (any, error) {
	return func(_ context.Context, env *runtime.Env, v entryView, a schedulePutArgs) (any, error) {
		before := v.job(a.Name)
		switch {
		case before == nil && replace:
			return noScheduledJob(a.Name), nil
		case before != nil && !replace:
			return entryRefusal("The job %q is already in the schedule.", a.Name), nil
		case replace && !a.More.Has("function"):
			a.More = a.More.Clone()
			a.More.Set("function", before.Get("function"))
		}
		item, err := a.item(env, v)
		if err != nil {
			return entryRefusal("%v", err), nil
		}
		c := entryChange{name: a.Name, entry: item, test: a.Test, save: a.Persist, what: "added", changes: value.NewDict(a.Name, "added")}
		if replace {
			if value.Equal(before, item) {
				return entryReport("The job %q is as it should be.", a.Name), nil
			}
			c.what = "modified"
			c.changes = value.NewDict(a.Name, value.NewDict("old", before, "new", item))
		}
		return v.change(c)
	}
}

func scheduleDelete(_ context.Context, _ *runtime.Env, v entryView, a scheduleJobArgs) (any, error) {
	if v.entry(a.Name) == nil {
		return noScheduledJob(a.Name), nil
	}
	return v.change(entryChange{name: a.Name, test: a.Test, save: a.Persist, what: "removed", changes: value.NewDict(a.Name, "removed")})
}

func schedulePurge(ctx context.Context, env *runtime.Env, v entryView, a scheduleChangeArgs) (any, error) {
	changes, comments := value.NewDict(), value.NewList()
	for key := range v.Entries(nil).All() {
		if name := value.Str(key); !schedule.IsSetting(name) {
			result, err := scheduleDelete(ctx, env, v, scheduleJobArgs{name, a})
			if err != nil {
				return nil, err
			}
			report, _ := result.(*value.Dict)
			changes.Update(report.Dict("changes"))
			comments.Items = append(comments.Items, report.Get("comment"))
		}
	}
	return value.NewDict("result", true, "comment", comments, "changes", changes), nil
}

func scheduleSwitch(on bool) func(context.Context, *runtime.Env, entryView, scheduleChangeArgs) (any, error) {
	return func(_ context.Context, _ *runtime.Env, v entryView, a scheduleChangeArgs) (any, error) {
		word := enabledWord(on)
		return v.change(entryChange{name: "enabled", entry: on, test: a.Test, save: a.Persist, what: word, changes: value.NewDict("schedule", word)})
	}
}

func scheduleJobSwitch(on bool) func(context.Context, *runtime.Env, entryView, scheduleJobArgs) (any, error) {
	return func(_ context.Context, _ *runtime.Env, v entryView, a scheduleJobArgs) (any, error) {
		job, word := v.job(a.Name), enabledWord(on)
		if job == nil {
			return noScheduledJob(a.Name), nil
		}
		if value.Truth(job.Get("enabled")) == on {
			return entryReport("The job %q is already %s.", a.Name, word), nil
		}
		job.Set("enabled", on)
		return v.change(entryChange{name: a.Name, entry: job, test: a.Test, save: a.Persist, what: word, changes: value.NewDict(a.Name, word)})
	}
}

type scheduleRunArgs struct {
	Name  string `arg:"name,required" doc:"The job's name."`
	Force bool   `arg:"force" doc:"Run it even if it is disabled."`
}

func scheduleRun(_ context.Context, env *runtime.Env, v entryView, a scheduleRunArgs) (any, error) {
	if v.job(a.Name) == nil {
		return noScheduledJob(a.Name), nil
	}
	job, err := schedule.Parse(a.Name, v.job(a.Name), env.Whens(v.pillar))
	switch {
	case err != nil:
		return nil, err
	case v.services == nil:
		return nil, runtime.ErrNoDaemon
	case !job.Enabled && !a.Force:
		return entryReport("The job %q is disabled; pass force=True to run it.", a.Name), nil
	}
	return entryReport("The job %q was started.", a.Name), v.services.RunScheduled(job)
}
