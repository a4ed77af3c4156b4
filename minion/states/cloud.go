package states

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

func cloudStates() []*Func {
	return []*Func{
		New("cloud.present", "Have a provider's machine up, with a minion that has answered.", cloudPresent, fn.Repeatable),
		New("cloud.profile", "Have a machine of a profile up, with a minion that has answered.", cloudProfile, fn.Repeatable),
		New("cloud.absent", "Have a machine destroyed, and its key deleted.", cloudAbsent, fn.Repeatable),
	}
}

type cloudMachineArgs struct {
	Name fn.Text `arg:"name,required" doc:"The machine's name."`
}

type cloudOptionArgs struct {
	Opts *value.Dict `arg:"opts,keyword" doc:"Options that go over all others."`
	Rest *value.Dict `arg:"**" doc:"Options that go over those of the provider and the profile."`
}

type cloudPresentArgs struct {
	cloudMachineArgs
	Provider string `arg:"cloud_provider,required" doc:"The provider."`
	cloudOptionArgs
}

type cloudProfileArgs struct {
	cloudMachineArgs
	Profile string `arg:"profile,required" doc:"The profile."`
	cloudOptionArgs
}

// runCloud calls a runner for the machine. A failure that the runner describes is in the result.
func (a cloudMachineArgs) runCloud(ctx context.Context, env *Env, runner string, args fn.Args) (*value.Dict, error) {
	if env.Runner == nil {
		return nil, errors.New("cloud states run on the master; put them in an orchestration")
	}
	call := wire.CallOf(runner, args.With("instances", value.NewList(a.Name.V))).Concealed()
	result, err := fn.Tolerate(env.Runner(ctx, env.Env, wire.Runner, call))
	results, _ := result.(*value.Dict)
	return results, err
}

func cloudPresent(ctx context.Context, env *Env, a cloudPresentArgs) (Plan, error) {
	return a.planCreate(ctx, env, "cloud.create", fn.Args{Keywords: a.Rest}.With("provider", a.Provider, "opts", a.Opts.Clone()))
}

func cloudProfile(ctx context.Context, env *Env, a cloudProfileArgs) (Plan, error) {
	return a.planCreate(ctx, env, "cloud.profile", fn.Args{Keywords: a.Rest}.With("prof", a.Profile, "opts", a.Opts.Clone()))
}

func (a cloudMachineArgs) planCreate(ctx context.Context, env *Env, runner string, args fn.Args) (Plan, error) {
	run := func(ctx context.Context, runner string) (*value.Dict, error) {
		results, err := a.runCloud(ctx, env, runner, args)
		if why := results.Dict(a.Name.String()).Str("Error"); why != "" {
			err = errors.New(why)
		}
		return results, err
	}
	subject := value.Concat("The machine ", a.Name.V)
	planned, err := run(ctx, "cloud.plan")
	if err != nil || planned.Dict(a.Name.String()).Str("action") == "nothing" {
		return Unchanged(value.Concat(subject, " is already there.")), err
	}
	return Plan{
		Report: Report{Changes: planned, Comment: value.Concat(subject, " is to be brought up.")},
		Apply: func(ctx context.Context) (Report, error) {
			results, err := run(ctx, runner)
			if err != nil {
				return Report{}, err
			}
			return Report{Changes: results, Comment: value.Concat(subject, " was brought up.")}, nil
		},
	}, nil
}

func cloudAbsent(ctx context.Context, env *Env, a cloudMachineArgs) (Plan, error) {
	run := func(ctx context.Context, runner string) (*value.Dict, error) {
		results, err := a.runCloud(ctx, env, runner, fn.Args{})
		if why := results.Dict("Error").Str(a.Name.String()); why != "" {
			err = errors.New(why)
		}
		return results, err
	}
	subject := value.Concat("The machine ", a.Name.V)
	found, err := run(ctx, "cloud.locate")
	if err != nil || found.Has("Not Found") {
		return Unchanged(value.Concat(subject, " is already absent.")), err
	}
	return Plan{
		Report: Report{Changes: found, Comment: value.Concat(subject, " is to be destroyed.")},
		Apply: func(ctx context.Context) (Report, error) {
			results, err := run(ctx, "cloud.destroy")
			if err != nil {
				return Report{}, err
			}
			return Report{Changes: results, Comment: value.Concat(subject, " was destroyed.")}, nil
		},
	}, nil
}
