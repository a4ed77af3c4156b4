package states

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/system"
)

func serviceStates() []*Func {
	return []*Func{
		systemState("service.running", "Start a service, and restart or reload it when what it watches has changed.", serviceRunning),
		systemState("service.dead", "Stop a service.", serviceDead),
		systemState("service.enabled", "Have a service start at boot.", serviceAtBoot(true)),
		systemState("service.disabled", "Have a service not start at boot.", serviceAtBoot(false)),
		systemState("service.masked", "Keep a service from being started.", serviceMask(true, "mask")),
		systemState("service.unmasked", "Let a masked service be started again.", serviceMask(false, "unmask")),
	}
}

type serviceArgs struct {
	modules.ServiceArgs
	Enable    *bool         `arg:"enable" doc:"Whether it starts at boot."`
	InitDelay time.Duration `arg:"init_delay" doc:"Time to wait after it was started or stopped."`
	_         fn.Ignores    `arg:"sig,restart,timeout"`
}

type serviceRunningArgs struct {
	serviceArgs
	Reload      bool `arg:"reload" doc:"Reload it in place of a restart."`
	Force       bool `arg:"force" doc:"With reload, restart a service that cannot reload."`
	FullRestart bool `arg:"full_restart" doc:"The same as a restart, which under systemd stops it and starts it."`
}

// ownStopLimit is how long a run waits for the stop of the minion that it has asked for, before it goes on after all.
const ownStopLimit = 30 * time.Second

// awaitOwnStop leaves the states after this one to the next process, if a unit that has been told to restart or stop is
// this minion's own. Whatever told it need not have waited for the signal.
func awaitOwnStop(ctx context.Context, env *Env, unit string) error {
	if !env.resumes {
		return nil
	}
	if u, err := env.Machine().Unit(ctx, system.Operand(unit)); err != nil || !u.Own {
		return context.Cause(ctx)
	}
	return clock.Sleep(ctx, ownStopLimit)
}

// servicePlan gives a service a verb, if there is one, and enables or disables it.
func servicePlan(env *Env, a serviceArgs, u system.Unit, verb, settled string) Plan {
	m := env.Machine()
	var steps systemSteps
	var what []string
	if a.Enable != nil && *a.Enable != u.Enabled && !u.Fixed {
		verb := map[bool]string{true: "enable", false: "disable"}[*a.Enable]
		steps.add(func(ctx context.Context) error { return a.Control(ctx, m, &u, verb) }, env.Chunk.Name(), true)
		what = append(what, verb+"d")
	}
	if verb != "" {
		steps.add(func(ctx context.Context) error {
			err := a.Control(ctx, m, &u, verb)
			if err == nil && u.Own && env.resumes && verb != "reload" {
				// The states after this one are the next process's, and systemctl has not waited for the signal.
				err = clock.Sleep(ctx, ownStopLimit)
			}
			if err != nil || u.Own {
				return err
			}
			if err := clock.Sleep(ctx, a.InitDelay); err != nil || a.NoBlock || verb == "stop" {
				return err
			}
			now, err := m.Unit(ctx, a.Name)
			if err == nil && !now.Running {
				err = fmt.Errorf("the service %s does not run after its %s: see systemctl status %[1]s", a.Name, verb)
			}
			return err
		}, env.Chunk.Name(), true)
		what = append(what, strings.Replace(verb, "stop", "stopp", 1)+"ed")
	}
	plan := steps.plan(systemSubject(env, "service"), strings.Join(what, " and "), settled)
	plan.EndsMinion = u.Own && verb != "" && verb != "reload"
	return plan
}

func serviceMissing(name system.Operand) Plan {
	return systemPending(fmt.Errorf("the service %s does not exist", name))
}

func serviceRunning(ctx context.Context, env *Env, a serviceRunningArgs) (Plan, error) {
	u, err := env.Machine().Unit(ctx, a.Name)
	if err != nil || !u.Found {
		return serviceMissing(a.Name), err
	}
	verb := "restart"
	switch {
	case !u.Running:
		verb = "start"
	case !env.Watched:
		verb = ""
	case a.Reload && a.Force:
		verb = "force-reload"
	case a.Reload:
		verb = "reload"
	}
	return servicePlan(env, a.serviceArgs, u, verb, "running"), nil
}

func serviceDead(ctx context.Context, env *Env, a serviceArgs) (Plan, error) {
	u, err := env.Machine().Unit(ctx, a.Name)
	if u.Running || u.Starting {
		return servicePlan(env, a, u, "stop", ""), err
	} else if !u.Found {
		return systemUnchanged(systemSubject(env, "service"), "not installed"), err
	}
	return servicePlan(env, a, u, "", "not running"), err
}

func serviceAtBoot(enable bool) func(context.Context, *Env, modules.ServiceArgs) (Plan, error) {
	return func(ctx context.Context, env *Env, a modules.ServiceArgs) (Plan, error) {
		u, err := env.Machine().Unit(ctx, a.Name)
		if enable && !u.Found {
			return serviceMissing(a.Name), err
		}
		settled := map[bool]string{true: "enabled", false: "disabled"}[enable]
		if u.Fixed {
			settled = "one that is neither enabled nor disabled"
		}
		return servicePlan(env, serviceArgs{ServiceArgs: a, Enable: &enable}, u, "", settled), err
	}
}

func serviceMask(masked bool, verb string) func(context.Context, *Env, modules.ServiceMaskArgs) (Plan, error) {
	return func(ctx context.Context, env *Env, a modules.ServiceMaskArgs) (Plan, error) {
		u, err := env.Machine().Unit(ctx, a.Name)
		var steps systemSteps
		if a.Masked(u) != masked {
			key := map[bool]string{true: "runtime masked", false: "masked"}[a.Runtime]
			steps.add(func(ctx context.Context) error { return a.Control(ctx, env.Machine(), &u, verb) }, key, systemOldNew(!masked, masked))
		}
		return steps.plan(systemSubject(env, "service"), verb+"ed", verb+"ed"), err
	}
}
