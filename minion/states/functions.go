package states

import (
	"context"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/sls"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/minion/modules"
)

// Functions returns the execution functions that run states.
func Functions() []*modules.Func {
	return []*modules.Func{
		fn.New("state.apply", "Apply SLS files, or with none the highstate.", stateApply),
		fn.New("state.sls", "Apply SLS files.", stateApply),
		fn.New("state.single", "Apply one state function.", stateSingle),
	}
}

type applyArgs struct {
	Mods fn.Names `arg:"mods" doc:"Names of SLS files."`
	runArgs
}

func stateApply(ctx context.Context, env *modules.Env, a applyArgs) (any, error) {
	return runStates(ctx, env, a.runArgs, planOf(func(ctx context.Context, s *session) ([]sls.Chunk, error) {
		return sls.Compile(ctx, s.renderer(ctx), sls.Request{Env: s.env.Saltenv, Mods: a.Mods})
	}))
}

type singleArgs struct {
	Fun  string      `arg:"fun,required" doc:"State function, such as file.managed."`
	Name fn.Text     `arg:"name,required" doc:"The state's name."`
	More *value.Dict `arg:"**" doc:"The state's other arguments."`
	runArgs
}

func stateSingle(ctx context.Context, env *modules.Env, a singleArgs) (any, error) {
	return runStates(ctx, env, a.runArgs, planOf(func(_ context.Context, s *session) ([]sls.Chunk, error) {
		state, fun, ok := strings.Cut(a.Fun, ".")
		if !ok {
			return nil, fmt.Errorf("the state function is %q, want a name such as file.managed", a.Fun)
		}
		return sls.Chunks([]sls.Declaration{{Origin: sls.Origin{Env: s.env.Saltenv}, ID: a.Name.V, State: state, Fun: fun, Args: a.More.Entries()}})
	}))
}
