package states

import (
	"context"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/minion/runtime"
)

func showFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("state.show_sls", "Return the high data of SLS files.", showSLS(highData), fn.Repeatable),
		fn.New("state.show_low_sls", "Return the chunks of SLS files, in order.", showSLS(lowData), fn.Repeatable),
		fn.New("state.show_highstate", "Return the high data of the highstate.", showHighstate(highData), fn.Repeatable),
		fn.New("state.show_lowstate", "Return the chunks of the highstate, in order.", showHighstate(lowData), fn.Repeatable),
		fn.New("state.show_states", "Return the names of the SLS files that the highstate has states from.", showHighstate(slsNames), fn.Repeatable),
		fn.New("state.show_top", "Return the SLS files that the top file gives this minion, by environment.", showTop, fn.Repeatable),
		fn.New("state.sls_exists", "Report whether SLS files exist and compile.", slsExists, fn.Repeatable),
		fn.New("state.id_exists", "Report whether SLS files declare some ids.", idExists, fn.Repeatable),
		fn.New("state.running", "Describe the state run that is under way, if there is one.", stateRunning, fn.ReadOnly),
	}
}

// inspect calls f with a session that applies nothing, and so waits for no other run.
func inspect(ctx context.Context, env *runtime.Env, a runArgs, f func(*session) (any, error)) (any, error) {
	s, err := newSession(env, a)
	if err != nil {
		return refusal(codeRefused, err)
	}
	if code, err := s.load(ctx); err != nil {
		return refusal(code, err)
	}
	result, err := f(s)
	if err != nil {
		return refusal(codeRefused, err)
	}
	return result, nil
}

// view is one way to show what was rendered.
type view func(*sls.High) (any, error)

func highData(high *sls.High) (any, error) { return high.Dict(), nil }

func lowData(high *sls.High) (any, error) {
	chunks, err := high.Chunks()
	low := value.NewList()
	for i := range chunks {
		low.Items = append(low.Items, chunks[i].Dict())
	}
	return low, err
}

func slsNames(high *sls.High) (any, error) {
	chunks, err := high.Chunks()
	names := value.NewDict()
	for _, chunk := range chunks {
		names.Set(chunk.Origin.SLS, true)
	}
	return value.NewList(names.Keys()...), err
}

func (s *session) show(ctx context.Context, request sls.Request, v view) (any, error) {
	high, err := s.render(ctx, request)
	if err != nil {
		return nil, err
	}
	return v(high)
}

func showSLS(v view) func(context.Context, *runtime.Env, slsArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, a slsArgs) (any, error) {
		return inspect(ctx, env, a.runArgs, func(s *session) (any, error) {
			return s.show(ctx, sls.Request{Mods: a.Mods, Exclude: a.Exclude}, v)
		})
	}
}

func showHighstate(v view) func(context.Context, *runtime.Env, highstateArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, a highstateArgs) (any, error) {
		return inspect(ctx, env, a.runArgs, func(s *session) (any, error) {
			selected, err := s.top(ctx, "")
			if err != nil {
				return nil, err
			}
			return s.show(ctx, sls.Request{Top: selected, Exclude: a.Exclude}, v)
		})
	}
}

func showTop(ctx context.Context, env *runtime.Env, a runArgs) (any, error) {
	return inspect(ctx, env, a, func(s *session) (any, error) {
		selected, err := s.top(ctx, "")
		byEnv := value.NewDict()
		for _, selection := range selected {
			byEnv.Set(selection.Env, value.Strings(selection.SLS))
		}
		return byEnv, err
	})
}

func slsExists(ctx context.Context, env *runtime.Env, a slsArgs) (bool, error) {
	_, err := showSLS(highData)(ctx, env, a)
	return err == nil, context.Cause(ctx)
}

type idExistsArgs struct {
	IDs fn.Names `arg:"ids,required" doc:"The ids."`
	slsArgs
}

func idExists(ctx context.Context, env *runtime.Env, a idExistsArgs) (any, error) {
	return showSLS(func(high *sls.High) (any, error) {
		declared := high.Dict()
		return !slices.ContainsFunc(a.IDs, func(id string) bool { return !declared.Has(id) }), nil
	})(ctx, env, a.slsArgs)
}

func stateRunning(_ context.Context, env *runtime.Env, a struct {
	Concurrent bool `arg:"concurrent" doc:"Name none, since a concurrent run waits for none."`
}) (*value.List, error) {
	if who := holder(env); who != "" && !a.Concurrent {
		return value.NewList("A state run is running: " + who + "."), nil
	}
	return value.NewList(), nil
}
