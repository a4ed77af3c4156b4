package states

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/system"
)

func settingStates() []*Func {
	return []*Func{
		systemState("sysctl.present", "Set a kernel parameter, now and at boot.", sysctlPresent),
		systemState("timezone.system", "Set the time zone.", timezoneSystem),
		systemState("alternatives.install", "Add a program to those that can stand for a name.", alternativesInstall),
		alternativesSetState, alternativesSetState.Alias("alternatives.set_"),
		systemState("alternatives.remove", "Take a program out of those that can stand for a name.", alternativesRemove),
		systemState("alternatives.auto", "Have the program of the highest priority stand for a name.", alternativesAuto),
	}
}

var alternativesSetState = systemState("alternatives.set", "Choose the program that stands for a name.", alternativesSet)

func sysctlPresent(ctx context.Context, env *Env, a modules.SysctlArgs) (Plan, error) {
	apply, err := a.Plan(ctx, env.Machine())
	var steps systemSteps
	if apply != nil {
		steps.add(apply, env.Chunk.Name(), env.Chunk.Args.Get("value"))
	}
	return steps.plan(systemSubject(env, "kernel parameter"), "set", "set"), err
}

type timezoneArgs struct {
	Name system.Word `arg:"name,required" doc:"A zone such as Europe/Paris."`
	UTC  bool        `arg:"utc" default:"true" doc:"Have the hardware clock keep UTC. False leaves it as it is."`
}

func timezoneSystem(_ context.Context, env *Env, a timezoneArgs) (Plan, error) {
	var steps systemSteps
	if system.Zone() != string(a.Name) {
		if err := system.CheckZone(a.Name); err != nil {
			return Plan{}, err
		}
		steps.add(func(ctx context.Context) error { return env.Machine().SetZone(ctx, a.Name) }, "timezone", env.Chunk.Name())
	}
	if a.UTC && system.ClockIsLocal() {
		steps.add(env.Machine().SetClockUTC, "utc", true)
	}
	return steps.plan(systemSubject(env, "time zone"), "set", "set"), nil
}

// alternativesPlan runs update-alternatives unless what it would do is settled.
func alternativesPlan(env *Env, settled bool, changes []any, words ...any) Plan {
	var steps systemSteps
	if !settled {
		steps.add(func(ctx context.Context) error { return env.Machine().UpdateAlternatives(ctx, words...) }, changes...)
	}
	return steps.plan(systemSubject(env, "alternative for"), "changed", "as it should be")
}

type alternativesInstallArgs struct {
	modules.AlternativeArgs
	Link     system.Path `arg:"link,required" doc:"The link that leads to the chosen program."`
	Priority int         `arg:"priority,required" doc:"Its priority."`
}

func alternativesInstall(ctx context.Context, env *Env, a alternativesInstallArgs) (Plan, error) {
	group, err := env.Machine().Alternatives(ctx, a.Name)
	priority, ok := group.Priorities[string(a.Path)]
	changes := []any{"name", env.Chunk.Name(), "link", string(a.Link), "path", string(a.Path), "priority", a.Priority}
	return alternativesPlan(env, ok && priority == a.Priority, changes, "--install", a.Link, a.Name, a.Path, a.Priority), err
}

func alternativesSet(ctx context.Context, env *Env, a modules.AlternativeArgs) (Plan, error) {
	group, err := env.Machine().Alternatives(ctx, a.Name)
	if _, ok := group.Priorities[string(a.Path)]; !ok {
		return systemPending(fmt.Errorf("%s is not one of the alternatives for %s", a.Path, a.Name)), err
	}
	return alternativesPlan(env, group.Current == string(a.Path), []any{"path", string(a.Path)}, "--set", a.Name, a.Path), err
}

func alternativesRemove(ctx context.Context, env *Env, a modules.AlternativeArgs) (Plan, error) {
	m, subject := env.Machine(), systemSubject(env, "alternative for")
	group, err := m.Alternatives(ctx, a.Name)
	if _, ok := group.Priorities[string(a.Path)]; !ok {
		return systemUnchanged(subject, "absent"), err
	}
	return systemChange(subject, "removed", nil, func(ctx context.Context) (*value.Dict, error) {
		if err := m.UpdateAlternatives(ctx, "--remove", a.Name, a.Path); err != nil {
			return nil, err
		}
		group, err := m.Alternatives(ctx, a.Name)
		return value.NewDict("path", group.Current), err
	}), err
}

func alternativesAuto(ctx context.Context, env *Env, a modules.AlternativesName) (Plan, error) {
	group, err := env.Machine().Alternatives(ctx, a.Name)
	return alternativesPlan(env, group.Auto, []any{"result", "auto"}, "--auto", a.Name), err
}
