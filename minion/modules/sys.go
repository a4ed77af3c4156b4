package modules

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/runtime"
)

func sysFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("sys.doc", "Describe functions and their arguments.", sysDoc, fn.ReadOnly),
		fn.New("sys.argspec", "Return the parameters of functions.", sysArgspec, fn.ReadOnly),
		fn.New("sys.list_functions", "List the names of functions.", sysListFunctions, fn.ReadOnly),
		fn.New("sys.list_modules", "List the names of modules.", sysListModules, fn.ReadOnly),
	}
}

type sysArgs struct {
	Patterns []any `arg:"*" doc:"Modules, functions or globs. None means all."`
}

func sysListFunctions(ctx context.Context, env *runtime.Env, a sysArgs) ([]string, error) {
	return ChooseNames(describable(ctx, env, a.Patterns).Names(), a.Patterns), nil
}

// describable returns all functions, but of Salt's only those that the patterns may select. They cannot be called.
func describable(ctx context.Context, env *runtime.Env, patterns []any) fn.Table[*runtime.Env] {
	all := env.AllFunctions(ctx)
	for _, f := range env.Python.SaltFunctions(ctx, env.PythonScope(), "modules", MayChoose(patterns)) {
		if all[f.Name] == nil {
			all[f.Name] = python.Declare[*runtime.Env](f, nil)
		}
	}
	return all
}

// MayChoose returns a test of whether ChooseNames may keep a function of a module.
func MayChoose(patterns []any) func(module string) bool {
	return func(module string) bool {
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(v any) bool {
			fixed := value.Str(v) + "."
			if wildcard := strings.IndexAny(fixed, "*?["); wildcard >= 0 {
				fixed = fixed[:wildcard]
			}
			return fixed == "." || strings.HasPrefix(fixed, module+".") || strings.HasPrefix(module+".", fixed)
		})
	}
}

// ChooseNames keeps the names that some modules, functions or globs select, or all if there are none.
func ChooseNames(names []string, patterns []any) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(v any) bool {
			pattern := strings.TrimSuffix(value.Str(v), ".")
			return pattern == "" || glob.Match(pattern, name) || strings.HasPrefix(name, pattern+".")
		})
	})
}

func sysListModules(ctx context.Context, env *runtime.Env, a sysArgs) ([]string, error) {
	names, err := sysListFunctions(ctx, env, a)
	return ModulesOf(names), err
}

// ModulesOf turns the sorted names of functions into those of their modules.
func ModulesOf(names []string) []string {
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ".")
	}
	return slices.Compact(names)
}

func sysDoc(ctx context.Context, env *runtime.Env, a sysArgs) (*value.Dict, error) {
	return Documentation(describable(ctx, env, a.Patterns), a.Patterns), nil
}

// Documentation describes the functions that ChooseNames selects.
func Documentation[E any](all fn.Table[E], patterns []any) *value.Dict {
	docs := value.NewDict()
	for _, name := range ChooseNames(all.Names(), patterns) {
		f := all[name]
		text := f.Doc + "\n\n" + f.Signature()
		for _, p := range f.Params() {
			if p.Doc != "" {
				text += "\n    " + p.Name + ": " + p.Doc
			}
		}
		docs.Set(name, text)
	}
	return docs
}

type sysArgspecArgs struct {
	Pattern string `arg:"module" doc:"A module, a function or a glob. None means all."`
}

func sysArgspec(ctx context.Context, env *runtime.Env, a sysArgspecArgs) (*value.Dict, error) {
	specs, all := value.NewDict(), describable(ctx, env, []any{a.Pattern})
	for _, name := range ChooseNames(all.Names(), []any{a.Pattern}) {
		spec := value.NewDict("args", nil, "defaults", nil, "varargs", nil, "kwargs", nil)
		add := func(key string, v any) {
			items, _ := value.Items(spec.Get(key))
			spec.Set(key, value.NewList(append(items, v)...))
		}
		for _, p := range all[name].Params() {
			switch {
			case p.Name == "*":
				spec.Set("varargs", true)
			case p.Name == "**":
				spec.Set("kwargs", true)
			case p.Required:
				add("args", p.Name)
			case p.Default == "":
				add("args", p.Name)
				add("defaults", nil)
			default:
				add("args", p.Name)
				add("defaults", yaml.Argument(p.Default))
			}
		}
		specs.Set(name, spec)
	}
	return specs, nil
}
