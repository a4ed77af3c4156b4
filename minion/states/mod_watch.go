package states

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
)

// modWatchStates are for trees that name mod_watch themselves. The requisites watch and listen do not use them.
func modWatchStates() []*Func {
	return []*Func{
		New("cmd.mod_watch", "Run a command or a script, as if something that it watches had changed.", cmdModWatch),
		systemState("service.mod_watch", "Restart or stop a service, as if something that it watches had changed.", serviceModWatch),
	}
}

type cmdModWatchArgs struct {
	cmdScriptArgs
	Function string `arg:"sfun,required,keyword" doc:"run, wait or watch for a command; script or wait_script for a script."`
}

func cmdModWatch(ctx context.Context, env *Env, a cmdModWatchArgs) (Plan, error) {
	switch a.Function {
	case "run", "wait", "watch":
		line, err := fn.Convert[fn.Command](a.Name.V)
		if err != nil {
			return Plan{}, err
		}
		return cmdRun(ctx, env, cmdRunArgs{Name: line, CommandOptions: a.CommandOptions, commandSuccessOptions: a.commandSuccessOptions})
	case "script", "wait_script":
		return cmdScript(ctx, env, a.cmdScriptArgs)
	}
	return Plan{}, fmt.Errorf("\"sfun\" is %q, want run, wait, watch, script or wait_script", a.Function)
}

type serviceModWatchArgs struct {
	serviceRunningArgs
	Function string `arg:"sfun,required,keyword" doc:"running or dead."`
}

func serviceModWatch(ctx context.Context, env *Env, a serviceModWatchArgs) (Plan, error) {
	watched := *env
	watched.Watched = true
	switch a.Function {
	case "running":
		return serviceRunning(ctx, &watched, a.serviceRunningArgs)
	case "dead":
		return serviceDead(ctx, &watched, a.serviceArgs)
	}
	return Plan{}, fmt.Errorf("\"sfun\" is %q, want running or dead", a.Function)
}
