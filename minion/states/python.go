package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

// find returns a state function. It may wait for Python.
func (e *Env) find(ctx context.Context, name string) (*Func, error) {
	if f := runtime.FindBuiltIn(e.Python, "states", Builtin(), name); f != nil {
		return f, nil
	}
	loader := runtime.Loader[*Env]{Python: e.Python, Kind: "states", Scope: e.pythonScope, Declare: declareCustom}
	f, _, err := loader.Chain(ctx, Builtin()).Resolve(name)
	return f, err
}

func (e *Env) pythonScope() *python.Scope {
	scope := e.PythonScope()
	others := scope.Builtin
	scope.Test = e.Test
	scope.Globals.Set("__low__", e.Chunk.Dict())
	if mask := rawArgument(e.Chunk.Args, "umask"); mask != nil {
		scope.Umask = value.Str(mask)
	}
	scope.Builtin = func(kind string) *python.Table {
		if kind == "states" {
			return python.TableOf(Builtin(), e.callForPython)
		}
		return others(kind)
	}
	return scope
}

// declareCustom makes a plan of a function that inspects and applies in one go. Only in a dry run is it called at once.
func declareCustom(f *python.Function) *Func {
	return python.Declare(f, func(ctx context.Context, env *Env, args fn.Args) (any, error) {
		if !env.Test {
			return Plan{Apply: func(ctx context.Context) (Report, error) {
				report, _, err := env.runCustom(ctx, f, args)
				return report, err
			}}, nil
		}
		report, pending, err := env.runCustom(ctx, f, args)
		plan := Plan{Report: report}
		if pending {
			plan.Apply = func(context.Context) (Report, error) { return Report{}, errors.New("a dry run cannot be applied") }
		}
		return plan, err
	})
}

// runCustom calls a state, and its module's mod_watch where that is due. Pending is true for a result of None.
func (e *Env) runCustom(ctx context.Context, f *python.Function, args fn.Args) (report Report, pending bool, err error) {
	if err := e.initModule(ctx, f); err != nil {
		return Report{}, false, err
	}
	var watch *python.Function
	if e.Watched {
		watch = e.Python.Override(ctx, e.pythonScope(), "states", e.Chunk.State+".mod_watch")
		if watch == nil && f.FromSalt() {
			watch, _ = e.Python.FindSalt(ctx, e.pythonScope(), "states", e.Chunk.State+".mod_watch") // many modules have none
		}
	}
	if watch == nil || !e.listens() {
		result, err := e.callCustom(ctx, f, args)
		if err != nil {
			return Report{}, false, err
		}
		if watch == nil || result.Get("result") == false || value.Truth(result.Get("changes")) || value.Truth(result.Get("skip_watch")) {
			return reportOf(result)
		}
	}
	changed := make([]any, len(e.Changed))
	for i, chunk := range e.Changed {
		changed[i] = chunk.Dict()
	}
	args.Warn = nil
	result, err := e.callCustom(ctx, watch, args.With("sfun", e.Chunk.Fun, "__reqs__", value.NewDict("watch", changed)))
	if err != nil {
		return Report{}, false, err
	}
	return reportOf(result)
}

// initModule calls mod_init before each state of a module, until it has once returned true in this run.
func (e *Env) initModule(ctx context.Context, f *python.Function) error {
	hook, done := f.Sibling("mod_init"), cmp.Or(e.initialized, new(sync.Map))
	if _, called := done.Load(e.Chunk.State); called || hook == nil || !e.Python.HasSalt() {
		return nil
	}
	result, err := fn.Tolerate(hook.Call(ctx, e.pythonScope(), fn.Call(e.Chunk.Dict())))
	if err != nil {
		return fmt.Errorf("%s: %w", hook.Name, err)
	} else if value.Truth(result) {
		done.Store(e.Chunk.State, true)
	}
	return nil
}

// listens reports whether the chunk is the one that listen adds to the end of a run.
func (e *Env) listens() bool {
	for i := range e.Run {
		if &e.Run[i].Chunk == e.Chunk {
			return e.Run[i].Role == requisite.Listener
		}
	}
	return false
}

func (e *Env) callCustom(ctx context.Context, f *python.Function, args fn.Args) (*value.Dict, error) {
	keywords := value.NewDict()
	if f.Takes("**") {
		keywords = value.NewDict("__id__", e.Chunk.ID.V, "__sls__", e.Chunk.Origin.SLS, "__env__", e.Saltenv)
	}
	for _, entry := range args.Keywords.Entries() {
		if name := value.Str(entry.Key); f.Takes(name) || f.Takes("**") {
			keywords.Put(entry)
		} else if args.Warn != nil && name != "name" {
			args.Warn(fmt.Sprintf("there is no argument %q", name))
		}
	}
	if f.Takes("saltenv") && !keywords.Has("saltenv") {
		keywords.Set("saltenv", e.Saltenv)
	}
	returned, err := fn.Tolerate(f.Call(ctx, e.pythonScope(), fn.Args{Keywords: keywords}))
	result, ok := returned.(*value.Dict)
	if err == nil && !ok {
		err = fmt.Errorf("%s returned a %s, want a map of name, result, changes and comment", f.Name, value.TypeName(returned))
	}
	return result, err
}

func reportOf(result *value.Dict) (report Report, pending bool, err error) {
	for _, key := range []string{"result", "changes", "comment"} {
		if !result.Has(key) {
			return Report{}, false, fmt.Errorf("what the state returned has no %q", key)
		}
	}
	report.Changes = result.Dict("changes")
	if report.Changes == nil {
		return Report{}, false, fmt.Errorf("the state's changes are a %s, want a map", value.TypeName(result.Get("changes")))
	}
	var comment value.Builder
	for i, line := range sls.Listed(result.Get("comment")) {
		if i > 0 {
			comment.WriteString("\n")
		}
		comment.Write(line)
	}
	for _, warning := range sls.Listed(result.Get("warnings")) {
		report.Warnings = append(report.Warnings, value.Str(value.Mask(warning)))
	}
	pending = result.Get("result") == nil
	report.Comment = comment.Value()
	report.Failed = !pending && !value.Truth(result.Get("result"))
	return report, pending, nil
}

// callForPython is a built-in function of __states__. The first argument is the caller's __opts__["test"].
func (e *Env) callForPython(ctx context.Context, f *Func, args fn.Args) (any, error) {
	inner, chunk := *e.Env, *e.Chunk
	inner.Test = e.Test || value.Truth(args.Positional[0])
	chunk.State, chunk.Fun, _ = strings.Cut(f.Name, ".")
	chunk.Args = args.Keywords.Clone()
	for i, v := range args.Positional[1:] {
		if i >= len(f.Params()) || f.Params()[i].Keyword || f.Params()[i].Name == "**" {
			return nil, fmt.Errorf("%s takes at most %d arguments by position", f.Name, i)
		}
		chunk.Args.Set(f.Params()[i].Name, v)
	}
	env, err := scope(&Env{Env: &inner, Chunk: &chunk, Run: e.Run}, f)
	if err != nil {
		return nil, err
	}
	result := call(ctx, env, f, ownArguments(f, chunk.Args))
	var verdict any = !result.Failed()
	if result.Status == requisite.WouldChange {
		verdict = nil
	}
	ret := value.NewDict("name", chunk.Name(), "result", verdict, "changes", result.Changes, "comment", result.Comment.V)
	if result.Comment.V == nil {
		ret.Set("comment", "")
	}
	ret.Update(result.Extra)
	return ret, nil
}

// syncModules brings custom modules, and reports whether the session was loaded again because some changed.
func (s *session) syncModules(ctx context.Context, saltenvs, kinds []string) (bool, error) {
	changed, err := modules.SyncModules(ctx, s.env, saltenvs, kinds)
	if err == nil && changed {
		_, err = s.load(ctx)
	}
	return changed, err
}

// syncKinds does what the argument sync_mods asks.
func (s *session) syncKinds(ctx context.Context, written any) error {
	if !value.Truth(written) {
		return nil
	} else if written == true {
		written = "all"
	}
	kinds, err := fn.Convert[fn.Names](written)
	if err == nil {
		_, err = s.syncModules(ctx, []string{s.env.Saltenv}, kinds)
	}
	return err
}

// syncedTop is top with the custom modules of the environments that it selects, whose grains it may select by.
func (s *session) syncedTop(ctx context.Context, file string) ([]top.Selection, error) {
	selected, failure := s.top(ctx, file)
	saltenvs := []string{s.env.Saltenv}
	if len(selected) > 0 {
		saltenvs = nil
	} else if failure != nil && s.env.Python.Any("modules") {
		return nil, failure // a broken top file is no reason to remove another environment's modules
	}
	for _, selection := range selected {
		saltenvs = append(saltenvs, selection.Env)
	}
	slices.Sort(saltenvs)
	if changed, err := s.syncModules(ctx, saltenvs, nil); err != nil || !changed {
		return selected, cmp.Or(failure, err)
	}
	return s.top(ctx, file)
}

type listStatesArgs struct {
	Patterns []any `arg:"*" doc:"Modules, functions or globs. None means all."`
}

func listStateFunctions(ctx context.Context, env *runtime.Env, a listStatesArgs) ([]string, error) {
	names := slices.Collect(maps.Keys(Builtin()))
	scope := env.PythonScope()
	ofSalt := env.Python.SaltFunctions(ctx, scope, "states", modules.MayChoose(a.Patterns))
	for _, f := range slices.Concat(env.Python.Functions(ctx, scope, "states"), ofSalt) {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return modules.ChooseNames(slices.Compact(names), a.Patterns), nil
}

func listStateModules(ctx context.Context, env *runtime.Env, a listStatesArgs) ([]string, error) {
	names, err := listStateFunctions(ctx, env, a)
	return modules.ModulesOf(names), err
}

func listFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("sys.list_state_functions", "List the names of state functions.", listStateFunctions, fn.ReadOnly),
		fn.New("sys.list_state_modules", "List the names of state modules.", listStateModules, fn.ReadOnly),
	}
}
