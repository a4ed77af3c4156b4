package states

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/minion/runtime"
)

// Functions returns the execution functions that compile and run states.
func Functions() []*runtime.Func {
	return slices.Concat(runFunctions(), showFunctions(), listFunctions(), disableFunctions(), requestFunctions())
}

func runFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("state.apply", "Apply SLS files, or with none the highstate.", stateApply),
		fn.New("state.test", "Report what state.apply would change.", stateTest),
		fn.New("state.sls", "Apply SLS files.", stateSLS),
		fn.New("state.highstate", "Apply what the top file gives this minion.", stateHighstate),
		fn.New("state.top", "Apply what another top file gives this minion.", stateTop),
		fn.New("state.sls_id", "Apply one id of some SLS files, and what it requires.", stateSLSID),
		fn.New("state.single", "Apply one state function.", stateSingle),
		fn.New("state.high", "Apply high data.", stateHigh),
		fn.New("state.low", "Apply one chunk of low data, and return its result.", stateLow),
		fn.New("state.template_str", "Apply an SLS that is given as text.", stateTemplate),
		fn.New("state.template", "Apply an SLS that is a file of this machine.", stateTemplateFile),
		fn.New("state.request", "Report what state.apply would change, and keep its arguments for state.run_request.", stateRequest),
		fn.New("state.run_request", "Apply what state.request has kept, and forget it.", runRequest),
	}
}

// Runs reports whether a function applies states. A minion resumes such a job after a restart.
func Runs(function string) bool {
	return runTable()[function] != nil
}

var runTable = sync.OnceValue(func() fn.Table[*runtime.Env] { return fn.NewTable(runFunctions()) })

// exclusions is what an SLS's exclude holds, or names of SLS files with commas.
type exclusions []any

func (x *exclusions) SetArg(e value.Entry) error {
	if _, ok := value.String(e.Value); !ok {
		*x = sls.Listed(e.Value)
		return nil
	}
	names, err := fn.Convert[fn.Names](e.Value)
	*x = value.Strings(names).Items
	return err
}

type highstateArgs struct {
	Exclude  exclusions `arg:"exclude,keyword" doc:"SLS files to leave out, or a list of {sls: name} and {id: name}."`
	SyncMods any        `arg:"sync_mods,keyword" doc:"Kinds of custom module to sync first, or all. A highstate syncs all by itself."`
	runArgs
}

type applyArgs struct {
	Mods fn.Names `arg:"mods" doc:"Names of SLS files, or globs."`
	highstateArgs
}

func stateApply(ctx context.Context, env *runtime.Env, a applyArgs) (any, error) {
	if len(a.Mods) == 0 {
		return stateHighstate(ctx, env, a.highstateArgs)
	}
	return stateSLS(ctx, env, slsArgs(a))
}

func stateTest(ctx context.Context, env *runtime.Env, a applyArgs) (any, error) {
	a.Test = new(true)
	return stateApply(ctx, env, a)
}

type slsArgs struct {
	Mods fn.Names `arg:"mods,required" doc:"Names of SLS files, or globs."`
	highstateArgs
}

func stateSLS(ctx context.Context, env *runtime.Env, a slsArgs) (any, error) {
	return runStates(ctx, env, a.runArgs, func(ctx context.Context, s *session) (requisite.Plan, error) {
		if err := checkEnabled(env, a.Mods...); err != nil {
			return nil, err
		}
		if err := s.syncKinds(ctx, a.SyncMods); err != nil {
			return nil, err
		}
		return s.plan(ctx, sls.Request{Mods: a.Mods, Exclude: a.Exclude})
	})
}

func stateHighstate(ctx context.Context, env *runtime.Env, a highstateArgs) (any, error) {
	return stateTop(ctx, env, topArgs{"", a})
}

type topArgs struct {
	File string `arg:"topfn,required" doc:"Path of the top file in the state tree."`
	highstateArgs
}

func stateTop(ctx context.Context, env *runtime.Env, a topArgs) (any, error) {
	var disabled error
	result, err := runStates(ctx, env, a.runArgs, func(ctx context.Context, s *session) (requisite.Plan, error) {
		if a.File == "" {
			disabled = checkEnabled(env, "highstate")
			if disabled != nil {
				return nil, disabled
			}
		}
		selected, err := s.syncedTop(ctx, a.File)
		if err != nil {
			return nil, err
		} else if len(selected) == 0 {
			return noStates, nil
		}
		return s.plan(ctx, sls.Request{Top: selected, Exclude: a.Exclude})
	})
	if disabled != nil {
		return fn.WithCode(value.NewDict("name", disabled.Error(), "result", "False", "comment", "Disabled"), codeRefused)
	}
	return result, err
}

// noStates fails under the key by which scripts know a minion that the top file does not name.
var noStates = requisite.Plan{{
	Chunk: sls.Chunk{ID: value.Box{V: "states"}, State: "no", Fun: "None", Args: value.NewDict("name", "states")},
	Fault: "No top file gives this minion any state.",
}}

type slsIDArgs struct {
	ID fn.Text `arg:"id_,required" doc:"The id."`
	slsArgs
}

func stateSLSID(ctx context.Context, env *runtime.Env, a slsIDArgs) (any, error) {
	return runStates(ctx, env, a.runArgs, func(ctx context.Context, s *session) (requisite.Plan, error) {
		plan, err := s.plan(ctx, sls.Request{Mods: a.Mods, Exclude: a.Exclude})
		plan = plan.Only(func(step *requisite.Step) bool {
			return step.Role == requisite.Ordinary && value.Equal(step.Chunk.ID.V, a.ID.V)
		})
		if err == nil && plan == nil {
			err = fmt.Errorf("there is no id %s in %s", value.Show(a.ID.V), strings.Join(a.Mods, ", "))
		}
		return plan, err
	})
}

type singleArgs struct {
	Fun  string      `arg:"fun,required" doc:"State function, such as file.managed."`
	Name fn.Text     `arg:"name,required" doc:"The state's name."`
	More *value.Dict `arg:"**" doc:"The state's other arguments."`
	sessionArgs
}

func stateSingle(ctx context.Context, env *runtime.Env, a singleArgs) (any, error) {
	return runStates(ctx, env, runArgs{sessionArgs: a.sessionArgs}, func(_ context.Context, s *session) (requisite.Plan, error) {
		state, fun, ok := strings.Cut(a.Fun, ".")
		if !ok {
			return nil, fmt.Errorf("the state function is %q, want a name such as file.managed", a.Fun)
		}
		chunks, err := sls.Chunks([]sls.Declaration{{ID: a.Name.V, State: state, Fun: fun, Args: a.More.Entries()}})
		if err != nil {
			return nil, err
		}
		return requisite.Build(chunks, *s.failhard)
	})
}

type dataArgs struct {
	Data *value.Dict `arg:"data,required" doc:"The data."`
	runArgs
}

func stateHigh(ctx context.Context, env *runtime.Env, a dataArgs) (any, error) {
	return runStates(ctx, env, a.runArgs, func(ctx context.Context, s *session) (requisite.Plan, error) {
		return s.plan(ctx, sls.Request{Data: a.Data})
	})
}

func stateLow(ctx context.Context, env *runtime.Env, a dataArgs) (any, error) {
	single := singleArgs{Fun: a.Data.Str("state") + "." + a.Data.Str("fun"), More: value.NewDict(), sessionArgs: a.sessionArgs}
	if !a.Data.Has("state") || !a.Data.Has("fun") || single.Name.SetArg(value.Entry{Value: a.Data.Get("name")}) != nil {
		return refusal(codeRefused, errors.New(`low data needs "state", "fun" and "name"`))
	}
	for _, e := range a.Data.Entries() {
		if name := value.Str(e.Key); name == "__env__" || name != "state" && name != "fun" && !strings.HasPrefix(name, "__") {
			single.More.Put(e)
		}
	}
	result, err := stateSingle(ctx, env, single)
	outcome := fn.Conclude(result, err)
	if report, _ := outcome.Result.(*value.Dict); report.Len() == 1 {
		return fn.WithCode(report.Entries()[0].Value, outcome.Code)
	}
	return result, err
}

type templateArgs struct {
	Text fn.Text `arg:"tem,required" doc:"Text of the SLS."`
	runArgs
}

func stateTemplate(ctx context.Context, env *runtime.Env, a templateArgs) (any, error) {
	return runStates(ctx, env, a.runArgs, func(ctx context.Context, s *session) (requisite.Plan, error) {
		return s.planText(ctx, "the template", a.Text.V)
	})
}

func (s *session) planText(ctx context.Context, name string, text any) (requisite.Plan, error) {
	data, err := s.renderer(ctx).Render(ctx, render.File{Name: name, Env: s.env.Saltenv, Text: text})
	if err != nil {
		return nil, err
	}
	return s.plan(ctx, sls.Request{Data: data})
}

type templateFileArgs struct {
	Path fn.Text `arg:"tem,required" doc:"Path of the file. The ending .sls may be left out."`
	runArgs
}

func stateTemplateFile(ctx context.Context, env *runtime.Env, a templateFileArgs) (any, error) {
	return runStates(ctx, env, a.runArgs, func(ctx context.Context, s *session) (requisite.Plan, error) {
		if value.Marks(a.Path.V)&value.Event != 0 { // it could name a file that any user has written
			return nil, fmt.Errorf("the path %s %w", value.Show(a.Path.V), value.ErrEventNamed)
		}
		path, err := filepath.Abs(strings.TrimSuffix(a.Path.String(), ".sls") + ".sls")
		if err != nil {
			return nil, err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return s.planText(ctx, path, source.Decode(text))
	})
}
