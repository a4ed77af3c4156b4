package states

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

// disabledGrain lists what is disabled. Salt uses the same, so a machine stays disabled when it moves.
const disabledGrain = "state_runs_disabled"

func disableFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("state.disable", "Refuse the highstate, SLS files or state functions from now on.", setDisabled(true), fn.Repeatable),
		fn.New("state.enable", "Undo state.disable.", setDisabled(false), fn.Repeatable),
		fn.New("state.list_disabled", "Return what is disabled.", listDisabled, fn.ReadOnly),
	}
}

func disabledNames(env *runtime.Env) []string {
	names, _ := fn.Convert[[]string](env.Grains.Get().Get(disabledGrain)) // a grain of another shape disables nothing
	return names
}

func listDisabled(_ context.Context, env *runtime.Env, _ struct{}) (*value.List, error) {
	return value.Strings(disabledNames(env)), nil
}

type disableArgs struct {
	Names fn.Names `arg:"states,required" doc:"highstate, names of SLS files such as app or app.*, or state functions such as pkg.*."`
}

func setDisabled(disable bool) func(context.Context, *runtime.Env, disableArgs) (*value.Dict, error) {
	return func(ctx context.Context, env *runtime.Env, a disableArgs) (_ *value.Dict, err error) {
		before, word := disabledNames(env), "enabled"
		after := slices.DeleteFunc(slices.Clone(before), func(name string) bool { return slices.Contains(a.Names, name) })
		if disable {
			after = append(after, slices.Compact(a.Names)...)
			word = "disabled"
		}
		if len(after) != len(before) {
			err = modules.EditGrains(ctx, env, value.NewDict(disabledGrain, value.Strings(after)))
		}
		return value.NewDict("res", true, "msg", strings.Join(a.Names, ", ")+": "+word), err
	}
}

// checkEnabled refuses the SLS files, or "highstate", that are disabled. What includes them is not refused.
func checkEnabled(env *runtime.Env, names ...string) error {
	var refusals []error
	for _, pattern := range disabledNames(env) {
		for _, name := range names {
			dotted := strings.ReplaceAll(top.Stem(name), "/", ".") // the name may be written as a path
			if name == pattern || dotted == pattern || strings.Contains(pattern, ".*") && glob.Match(pattern, dotted) {
				refusals = append(refusals, errors.New(disabledMessage(name, pattern)))
			}
		}
	}
	return errors.Join(refusals...)
}

// holdDisabled makes the steps of disabled state functions fail without running.
func holdDisabled(env *runtime.Env, plan requisite.Plan) {
	for _, pattern := range disabledNames(env) {
		for i := range plan {
			if function := plan[i].Chunk.Function(); glob.Match(pattern, function) {
				plan[i].Fault = disabledMessage(function, pattern)
			}
		}
	}
}

func disabledMessage(name, pattern string) string {
	return fmt.Sprintf("%s is disabled on this minion; \"state.enable %s\" allows it again", name, pattern)
}
