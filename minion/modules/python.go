package modules

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func pythonFunctions() []*runtime.Func {
	return slices.Concat(SDBFunctions(func(env *runtime.Env) *runtime.Env { return env }), []*runtime.Func{
		fn.New("sys.reload_modules", "Load the custom modules afresh.", sysReloadModules, fn.Repeatable, fn.InDaemon),
		listCustom("sys.list_returners", "returners"), listCustom("sys.list_renderers", "renderers", "gpg", "jinja", "json", "py", "text", "yaml"),
		fn.New("saltutil.list_extmods", "List the custom modules that have been synced, by kind.", listExtmods, fn.ReadOnly),
	})
}

func sysReloadModules(_ context.Context, env *runtime.Env, _ none) (bool, error) {
	env.ReloadModules()
	return true, nil
}

func listCustom(name, kind string, builtin ...string) *runtime.Func {
	return fn.New(name, "List the names of "+kind+".", func(ctx context.Context, env *runtime.Env, a sysArgs) ([]string, error) {
		names := slices.Clone(builtin)
		scope := env.PythonScope()
		for _, f := range slices.Concat(env.Python.Functions(ctx, scope, kind), env.Python.SaltFunctions(ctx, scope, kind, MayChoose(a.Patterns))) {
			module, _, _ := strings.Cut(f.Name, ".")
			names = append(names, module)
		}
		slices.Sort(names)
		return ChooseNames(slices.Compact(names), a.Patterns), nil
	}, fn.ReadOnly)
}

func listExtmods(_ context.Context, env *runtime.Env, _ none) (*value.Dict, error) {
	return env.Python.Synced()
}
