package modules

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/yaml"
)

var sysFunctions = []*Func{
	fn.New("sys.doc", "Describe functions and their arguments.", sysDoc, fn.ReadOnly),
	fn.New("sys.argspec", "Return the parameters of functions.", sysArgspec, fn.ReadOnly),
	fn.New("sys.list_functions", "List the names of functions.", sysListFunctions, fn.ReadOnly),
	fn.New("sys.list_modules", "List the names of modules.", sysListModules, fn.ReadOnly),
}

type sysArgs struct {
	Patterns []any `arg:"*" doc:"Modules, functions or globs. None means all."`
}

func sysListFunctions(_ context.Context, env *Env, a sysArgs) ([]string, error) {
	return a.names(env), nil
}

func (a sysArgs) names(env *Env) []string {
	return slices.DeleteFunc(env.Functions.Names(), func(name string) bool {
		return len(a.Patterns) > 0 && !slices.ContainsFunc(a.Patterns, func(v any) bool {
			pattern := strings.TrimSuffix(value.Str(v), ".")
			return pattern == "" || glob.Match(pattern, name) || strings.HasPrefix(name, pattern+".")
		})
	})
}

func sysListModules(_ context.Context, env *Env, a sysArgs) ([]string, error) {
	names := a.names(env)
	for i, name := range names {
		names[i], _, _ = strings.Cut(name, ".")
	}
	return slices.Compact(names), nil
}

func sysDoc(_ context.Context, env *Env, a sysArgs) (*value.Dict, error) {
	docs := value.NewDict()
	for _, name := range a.names(env) {
		f := env.Functions[name]
		text := f.Doc + "\n\n" + f.Signature()
		for _, p := range f.Params {
			text += "\n    " + p.Name + ": " + p.Doc
		}
		docs.Set(name, text)
	}
	return docs, nil
}

type sysArgspecArgs struct {
	Pattern string `arg:"module" doc:"A module, a function or a glob. None means all."`
}

func sysArgspec(_ context.Context, env *Env, a sysArgspecArgs) (*value.Dict, error) {
	specs := value.NewDict()
	for _, name := range (sysArgs{[]any{a.Pattern}}).names(env) {
		spec := value.NewDict("args", nil, "defaults", nil, "varargs", nil, "kwargs", nil)
		add := func(key string, v any) {
			items, _ := value.Items(spec.Get(key))
			spec.Set(key, value.NewList(append(items, v)...))
		}
		for _, p := range env.Functions[name].Params {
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
