package modules

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/system"
)

// Machine returns the machine, whose programs run as part of this job.
func (e *Env) Machine() system.Machine {
	return system.Machine{
		Family: e.Grains.Get().Str("os_family"),
		Exec: func(ctx context.Context, c system.Command) (system.Output, error) {
			run, p := e.Exec, Process{Argv: c.Argv, Env: c.Env, Dir: c.Dir, Stdin: c.Stdin, User: c.User}
			if c.Lasting {
				settings, err := Settings[scopeSettings](ctx, e)
				if err != nil {
					return system.Output{}, err
				}
				run = e.execLasting
				if settings.Scope {
					p.Argv = append(system.OwnScope(), c.Argv...)
				}
			}
			out, err := run(ctx, p)
			return system.Output{Stdout: out.Stdout, Stderr: out.Stderr, Code: out.Code}, err
		},
	}
}

// machineFunction declares a function that needs nothing but the machine.
func machineFunction[A, R any](name, doc string, f func(system.Machine, context.Context, A) (R, error), traits ...fn.Trait) *Func {
	return fn.New(name, doc, func(ctx context.Context, env *Env, a A) (R, error) { return f(env.Machine(), ctx, a) }, traits...)
}
