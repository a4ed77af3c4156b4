package states

import (
	"context"
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func scheduleAndBeaconStates() []*Func {
	return []*Func{
		New("schedule.present", "Have a job in the schedule.", schedulePresent),
		New("schedule.absent", "Have no such job in the schedule.", scheduleState("delete")),
		New("schedule.enabled", "Let a scheduled job run.", scheduleState("enable_job")),
		New("schedule.disabled", "Keep a scheduled job from running.", scheduleState("disable_job")),
		New("beacon.present", "Have a beacon.", beaconPresent),
		New("beacon.absent", "Have no such beacon.", beaconState("delete")),
		New("beacon.enabled", "Let a beacon run.", beaconState("enable_beacon")),
		New("beacon.disabled", "Keep a beacon from running.", beaconState("disable_beacon")),
	}
}

// RunLock returns the file that a state run writes to when it begins and closes when it ends, and what tells whether
// one is going on, in the daemon or in salt-call.
func RunLock(env *runtime.Env) (path string, held func() bool) {
	return lockPath(env), func() bool { return holder(env) != "" }
}

type entryArgs struct {
	Name string      `arg:"name,required" doc:"Name of the scheduled job."`
	More *value.Dict `arg:"**" doc:"Further arguments of schedule.add, such as function, seconds and job_args."`
}

func hasEntry(ctx context.Context, env *Env, option, name string) (bool, error) {
	listed, err := env.Call(ctx, option+".list", fn.Call().With("return_yaml", false))
	entries, _ := listed.(*value.Dict)
	return entries.Has(name), err
}

// entryPlan plans a call of a function that takes "test", and reports its result, comment and changes.
func entryPlan(ctx context.Context, env *Env, function string, args fn.Args, save bool) (Plan, error) {
	call := func(ctx context.Context, test bool) (Report, error) {
		result, err := fn.Tolerate(env.Call(ctx, function, args.With("test", test)))
		report, _ := result.(*value.Dict)
		if err == nil && report.Get("result") != true {
			err = errors.New(report.Str("comment"))
		}
		return Report{Changes: report.Dict("changes"), Comment: report.Get("comment")}, err
	}
	report, err := call(ctx, true)
	if err != nil || report.Changes.Len() == 0 {
		return Unchanged(report.Comment), err
	}
	return Plan{Report: report, Apply: func(ctx context.Context) (Report, error) {
		report, err := call(ctx, false)
		if err == nil && save {
			_, err = env.Call(ctx, "beacons.save", fn.Args{})
		}
		return report, err
	}}, nil
}

func putEntry(ctx context.Context, env *Env, option, name string, args fn.Args, save bool) (Plan, error) {
	listed, err := hasEntry(ctx, env, option, name)
	if err != nil {
		return Plan{}, err
	}
	if listed {
		return entryPlan(ctx, env, option+".modify", args, save)
	}
	return entryPlan(ctx, env, option+".add", args, save)
}

func schedulePresent(ctx context.Context, env *Env, a entryArgs) (Plan, error) {
	return putEntry(ctx, env, "schedule", a.Name, fn.Args{Positional: []any{a.Name}, Keywords: a.More}, false)
}

// scheduleState ignores the keys that describe a job, which trees leave in place when they change the function.
func scheduleState(function string) func(context.Context, *Env, entryArgs) (Plan, error) {
	return func(ctx context.Context, env *Env, a entryArgs) (Plan, error) {
		if listed, err := hasEntry(ctx, env, "schedule", a.Name); err != nil || !listed {
			return Unchanged(fmt.Sprintf("There is no scheduled job %q.", a.Name)), err
		}
		return entryPlan(ctx, env, "schedule."+function, fn.Call(a.Name).With("persist", a.More.Get("persist") != false), false)
	}
}

type beaconStateArgs struct {
	Name string      `arg:"name,required" doc:"Name of the beacon."`
	Save bool        `arg:"save" doc:"Keep the change across restarts."`
	More *value.Dict `arg:"**" doc:"The beacon's options."`
}

func beaconPresent(ctx context.Context, env *Env, a beaconStateArgs) (Plan, error) {
	options := value.NewList()
	for key, v := range a.More.All() {
		options.Items = append(options.Items, value.NewDict(key, v))
	}
	return putEntry(ctx, env, "beacons", a.Name, fn.Call(a.Name, options), a.Save)
}

func beaconState(function string) func(context.Context, *Env, beaconStateArgs) (Plan, error) {
	return func(ctx context.Context, env *Env, a beaconStateArgs) (Plan, error) {
		if listed, err := hasEntry(ctx, env, "beacons", a.Name); err != nil || !listed {
			return Unchanged(fmt.Sprintf("There is no beacon %q.", a.Name)), err
		}
		return entryPlan(ctx, env, "beacons."+function, fn.Call(a.Name), a.Save)
	}
}
