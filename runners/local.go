package runners

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/modules"
)

// localRunners do on the master what the execution functions of their names do on a minion.
func localRunners() []*Func {
	return []*Func{
		fn.New("config.get", "Look a path up in the master's configuration.", configGet, fn.ReadOnly),
		fn.New("http.query", "Send an HTTP request and return the answer.", httpQuery),
	}
}

type configGetArgs struct {
	Key       string `arg:"key,required" doc:"Path of the value, such as file_roots:base."`
	Default   any    `arg:"default" default:"''" doc:"What to return if there is none."`
	Delimiter string `arg:"delimiter" default:":" doc:"What separates the steps of the path."`
}

func configGet(ctx context.Context, env *Env, a configGetArgs) (any, error) {
	args := fn.Call(a.Key, a.Default, a.Delimiter).With("omit_grains", true, "omit_pillar", true, "omit_master", true)
	return env.Host.Env(env.JID, env.User).Call(ctx, "config.get", args)
}

type httpQueryArgs struct {
	modules.HTTPAddress
	modules.HTTPQuery
	_ fn.Ignores `arg:"output"`
}

func httpQuery(ctx context.Context, _ *Env, a httpQueryArgs) (any, error) {
	return a.Ask(ctx, a.URL.V)
}
