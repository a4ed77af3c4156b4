package runtime

import (
	"context"

	"github.com/natronhq/natron/minion/system"
)

// Machine returns the machine, whose programs run as part of this job.
func (e *Env) Machine() system.Machine {
	return system.Machine{
		Family: e.Grains.Get().Str("os_family"),
		Exec: func(ctx context.Context, c system.Command) (system.Output, error) {
			run, p := e.Exec, Process{Argv: c.Argv, Env: c.Env, Dir: c.Dir, Stdin: c.Stdin, User: c.User}
			if c.Uninterrupted {
				settings, err := Settings[scopeSettings](ctx, e)
				if err != nil {
					return system.Output{}, err
				}
				run = e.execUninterrupted
				if settings.Scope {
					p.Argv = append(system.OwnScope(), c.Argv...)
				}
			}
			out, err := run(ctx, p)
			return system.Output{Stdout: out.Stdout, Stderr: out.Stderr, Code: out.Code}, err
		},
	}
}
