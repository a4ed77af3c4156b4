package modules

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func serviceFunctions() []*runtime.Func {
	return []*runtime.Func{
		serviceQuery("service.available", "Report whether a service exists.", func(u system.Unit) bool { return u.Found }),
		serviceQuery("service.missing", "Report whether a service does not exist.", func(u system.Unit) bool { return !u.Found }),
		serviceQuery("service.enabled", "Report whether a service starts at boot.", func(u system.Unit) bool { return u.Enabled }),
		serviceQuery("service.disabled", "Report whether a service does not start at boot.", func(u system.Unit) bool { return !u.Enabled }),
		machineFunction("service.masked", "Report whether a service is masked.", func(m system.Machine, ctx context.Context, a ServiceMaskArgs) (bool, error) {
			u, err := m.Unit(ctx, a.Name)
			return a.Masked(u), err
		}, fn.ReadOnly),
		machineFunction("service.status", "Report whether a service runs, or for a pattern which do.", serviceStatus, fn.ReadOnly),
		serviceList("service.get_all", "List the services."),
		serviceList("service.get_enabled", "List the services that start at boot.", "enabled"),
		serviceList("service.get_disabled", "List the services that do not start at boot.", "disabled"),
		serviceVerb("service.start", "Start a service.", "start", fn.Repeatable),
		serviceVerb("service.stop", "Stop a service.", "stop", fn.Repeatable),
		serviceVerb("service.restart", "Restart a service.", "restart"),
		serviceVerb("service.reload", "Have a service read its configuration again.", "reload"),
		serviceVerb("service.force_reload", "Reload a service, or restart one that cannot.", "force-reload"),
		serviceVerb("service.enable", "Have a service start at boot.", "enable", fn.Repeatable),
		serviceVerb("service.disable", "Have a service not start at boot.", "disable", fn.Repeatable),
		serviceMasker("service.mask", "Keep a service from being started.", "mask"),
		serviceMasker("service.unmask", "Let a masked service be started again.", "unmask"),
		machineFunction("service.systemctl_reload", "Have systemd read its units again.", func(m system.Machine, ctx context.Context, _ none) (bool, error) {
			return true, m.ReloadSystemd(ctx)
		}, fn.Repeatable),
		systemPower("system.reboot", "Restart the machine once the job has returned.", "-r"),
		systemPower("system.shutdown", "Shut the machine down once the job has returned.", "-h"),
		systemPower("system.poweroff", "Turn the machine off once the job has returned.", "-P"),
	}
}

type serviceNameArgs struct {
	Name system.Operand `arg:"name,required" doc:"Service, or any systemd unit."`
	Sig  string         `arg:"sig" doc:"Not used: systemd knows a service's processes."`
}

func serviceQuery(name, doc string, answer func(system.Unit) bool) *runtime.Func {
	return machineFunction(name, doc, func(m system.Machine, ctx context.Context, a serviceNameArgs) (bool, error) {
		u, err := m.Unit(ctx, a.Name)
		return answer(u), err
	}, fn.ReadOnly)
}

func serviceList(name, doc string, states ...string) *runtime.Func {
	return machineFunction(name, doc, func(m system.Machine, ctx context.Context, _ none) ([]string, error) {
		return m.Services(ctx, states...)
	}, fn.ReadOnly)
}

func serviceStatus(m system.Machine, ctx context.Context, a serviceNameArgs) (any, error) {
	if glob.IsLiteral(string(a.Name)) {
		u, err := m.Unit(ctx, a.Name)
		return u.Running, err
	}
	names, err := m.Services(ctx)
	running := map[string]any{}
	for _, name := range names {
		if err == nil && name[len(name)-1] != '@' && glob.Match(string(a.Name), name) {
			running[name], err = serviceStatus(m, ctx, serviceNameArgs{Name: system.Operand(name)})
		}
	}
	return running, err
}

// ServiceArgs are the arguments of whatever starts, stops or enables a service.
type ServiceArgs struct {
	Name          system.Operand `arg:"name,required" doc:"Service, or any systemd unit."`
	NoBlock       bool           `arg:"no_block,keyword" doc:"Do not wait for it."`
	Unmask        bool           `arg:"unmask,keyword" doc:"Unmask it first."`
	UnmaskRuntime bool           `arg:"unmask_runtime,keyword" doc:"Take off a mask that lasts until the next boot first."`
}

// Control gives systemctl a verb for the service.
func (a ServiceArgs) Control(ctx context.Context, m system.Machine, u *system.Unit, verb string) error {
	if a.Unmask && u.Masked {
		if err := m.Control(ctx, u, "unmask"); err != nil {
			return err
		}
		u.Masked = false
	}
	if a.UnmaskRuntime && u.RuntimeMasked {
		if err := m.Control(ctx, u, "unmask", "--runtime"); err != nil {
			return err
		}
		u.RuntimeMasked = false
	}
	if a.NoBlock {
		return m.Control(ctx, u, verb, "--no-block")
	}
	return m.Control(ctx, u, verb)
}

func serviceVerb(name, doc, verb string, traits ...fn.Trait) *runtime.Func {
	return machineFunction(name, doc, func(m system.Machine, ctx context.Context, a ServiceArgs) (bool, error) {
		u, err := m.Unit(ctx, a.Name)
		if err != nil {
			return false, err
		}
		return true, a.Control(ctx, m, &u, verb)
	}, traits...)
}

// ServiceMaskArgs name a service's mask.
type ServiceMaskArgs struct {
	Name    system.Operand `arg:"name,required" doc:"Service, or any systemd unit."`
	Runtime bool           `arg:"runtime" doc:"The mask is one that lasts until the next boot."`
}

// Masked reports whether a unit has the mask.
func (a ServiceMaskArgs) Masked(u system.Unit) bool {
	if a.Runtime {
		return u.RuntimeMasked
	}
	return u.Masked
}

// Control masks or unmasks a unit.
func (a ServiceMaskArgs) Control(ctx context.Context, m system.Machine, u *system.Unit, verb string) error {
	if a.Runtime {
		return m.Control(ctx, u, verb, "--runtime")
	}
	return m.Control(ctx, u, verb)
}

func serviceMasker(name, doc, verb string) *runtime.Func {
	return machineFunction(name, doc, func(m system.Machine, ctx context.Context, a ServiceMaskArgs) (bool, error) {
		u, err := m.Unit(ctx, a.Name)
		if err != nil {
			return false, err
		}
		return true, a.Control(ctx, m, &u, verb)
	}, fn.Repeatable)
}

// powerGrace is the time that a return, which is on disk by then, is given to reach the master.
const powerGrace = 2 * time.Second

type powerArgs struct {
	AtTime int  `arg:"at_time" doc:"Minutes to wait."`
	Now    bool `arg:"now,keyword" doc:"Do not wait for the job to return."`
}

func systemPower(name, doc, flag string) *runtime.Func {
	return fn.New(name, doc, func(ctx context.Context, env *runtime.Env, a powerArgs) (string, error) {
		if a.AtTime < 0 {
			return "", errors.New("at_time is negative, want minutes from now")
		}
		program, err := exec.LookPath("shutdown")
		if err != nil {
			return "", err
		}
		shutdown := runtime.Process{Argv: []string{program, flag, "+" + strconv.Itoa(a.AtTime)}}
		if a.AtTime > 0 || a.Now || env.Jobs == nil {
			return env.Must(ctx, shutdown)
		}
		go func() {
			for slices.ContainsFunc(env.Jobs.Running(), func(job wire.Job) bool { return job.JID == env.JID }) {
				time.Sleep(100 * time.Millisecond)
			}
			time.Sleep(powerGrace)
			if _, err := env.Must(context.WithoutCancel(ctx), shutdown); err != nil {
				env.Log.Error("the machine did not go down", "function", name, "jid", env.JID, "error", err)
			}
		}()
		return "", nil
	})
}
