package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/orchestrate"
)

func pythonRunners() []*Func {
	return append(modules.SDBFunctions(func(env *Env) *runtime.Env { return env.Host.Env(env.JID, env.User) }),
		fn.New("doc.runner", "Return the documentation of runners, those in Python too.", docRunner, fn.ReadOnly))
}

type docArgs struct {
	Patterns []any `arg:"*" doc:"Modules, functions or globs. None means all."`
}

func docRunner(ctx context.Context, env *Env, a docArgs) (*value.Dict, error) {
	all := maps.Clone(env.Functions[wire.Runner])
	scope := env.Host.Env(env.JID, env.User).PythonScope()
	defer scope.Session.End()
	for _, f := range env.Host.Python.SaltFunctions(ctx, scope, "runners", nil) {
		all[f.Name] = cmp.Or(all[f.Name], declareCustom(f))
	}
	for _, f := range env.Host.Python.Functions(ctx, scope, "runners") {
		all[f.Name] = declareCustom(f)
	}
	return modules.Documentation(all, a.Patterns), nil
}

// customKinds names the folder of the custom functions of each kind of job.
var customKinds = map[wire.Kind]string{wire.Local: "modules", wire.Runner: "runners", wire.Wheel: "wheel"}

// MayBeCustom reports whether a function may be the site's own, or one that only Salt has. It starts no Python.
func (m *Master) MayBeCustom(kind wire.Kind, name string) bool {
	builtIn := m.Functions[kind][name] != nil || kind == wire.Local && m.Host.Functions[name] != nil
	return m.Host.Python.Claims(customKinds[kind], name) || !builtIn && m.Host.Python.SaltClaims(customKinds[kind], name)
}

// BuiltIn is runtime.FindBuiltIn for runners and wheel functions.
func (m *Master) BuiltIn(kind wire.Kind, name string) *Func {
	return runtime.FindBuiltIn(m.Host.Python, customKinds[kind], m.Functions[kind], name)
}

// find returns a custom function, or else the built-in one. It may wait for Python.
func (m *Master) find(ctx context.Context, kind wire.Kind, name string) (*Func, error) {
	loader := runtime.Loader[*Env]{
		Python: m.Host.Python, Kind: customKinds[kind], Declare: declareCustom, ClaimedOnly: true,
		Scope: func() *python.Scope { return m.Host.Env("", "").PythonScope() },
	}
	f, _, err := loader.Chain(ctx, m.Functions[kind]).Resolve(name)
	return f, err
}

func declareCustom(custom *python.Function) *Func {
	return python.Declare(custom, func(ctx context.Context, env *Env, args fn.Args) (any, error) {
		scope := env.Host.Env(env.JID, env.User).PythonScope()
		defer scope.Session.End()
		return custom.Call(ctx, scope, args)
	})
}

// PythonTables is the master's runtime.Host.MasterTables.
func (m *Master) PythonTables(env *runtime.Env, name string) *python.Table {
	if name == "client" {
		return python.TableOf(clientFunctions(), func(ctx context.Context, f *Func, args fn.Args) (any, error) {
			if env.Test && !f.Is(fn.ReadOnly) {
				return "", f.Check(args)
			}
			return f.Call(ctx, &Env{Master: m, JID: env.JID, User: env.User}, args)
		})
	}
	for _, kind := range []wire.Kind{wire.Runner, wire.Wheel} {
		if customKinds[kind] == name {
			return python.TableOf(m.Functions[kind], func(ctx context.Context, f *Func, args fn.Args) (any, error) {
				return m.CallFrom(ctx, env, kind, wire.CallOf(f.Name, args))
			})
		}
	}
	return nil
}

// clientFunctions are what Natron's Python package salt needs beside the runners.
var clientFunctions = sync.OnceValue(func() fn.Table[*Env] {
	return fn.NewTable([]*Func{
		fn.New("publish", "", clientPublish), fn.New("events", "", clientEvents, fn.ReadOnly), fn.New("targets", "", clientTargets, fn.ReadOnly),
		fn.New("pillar", "", clientPillar, fn.ReadOnly),
	})
})

type clientPillarArgs struct {
	Minion    string      `arg:"minion,required"`
	Grains    *value.Dict `arg:"grains"`
	Saltenv   string      `arg:"saltenv"`
	Pillarenv string      `arg:"pillarenv"`
}

// clientPillar compiles the pillar of a minion that has the given grains and no others.
func clientPillar(ctx context.Context, env *Env, a clientPillarArgs) (*value.Dict, error) {
	request := pillar.Request{ID: a.Minion, Grains: a.Grains.Clone(), Saltenv: a.Saltenv, Pillarenv: a.Pillarenv, KeepShields: true}
	return env.Pillars.Compile(ctx, request)
}

type clientTargetsArgs struct {
	Target     any    `arg:"tgt,required"`
	TargetType string `arg:"tgt_type"`
	Delimiter  string `arg:"delimiter"`
}

// clientTargets returns the minions that a target selects.
func clientTargets(_ context.Context, env *Env, a clientTargetsArgs) (ids []string, err error) {
	spec := wire.Spec{Target: value.Box{V: a.Target}, TargetType: a.TargetType, Delimiter: a.Delimiter}
	env.Jobs.Resolve(&spec)
	stopped := env.View(func(state *store.State) { ids, err = env.Jobs.Targets(state, spec) })
	return ids, errors.Join(stopped, err)
}

// clientPublish starts a job that nobody waits for. It returns its id, or "" if the target selects nobody.
func clientPublish(_ context.Context, env *Env, a executeArgs) (string, error) {
	positional, keywords := yaml.Keywords(a.Arg)
	keywords.Update(a.Kwarg)
	spec := wire.Spec{
		Kind: wire.Local, Call: wire.CallOf(a.Fun, fn.Args{Positional: positional, Keywords: keywords}), User: env.User,
		Target: value.Box{V: a.Target}, TargetType: a.TargetType, TTL: cmp.Or(a.Timeout, wire.DefaultTTL), Batch: a.Batch, Subset: a.Subset,
	}
	job, err := jobs.Decide(env.Jobs, func(tx *store.Tx) (*record.Job, error) {
		var cause record.Cause
		if outer := tx.Jobs.Get(env.JID); outer != nil {
			cause = outer.Effect
		}
		if err := orchestrate.CheckDepth(tx.State, env.JID); err != nil {
			return nil, err
		}
		return env.Jobs.Start(tx, spec, cause, record.Owner{})
	}, &spec)
	if errors.Is(err, jobs.ErrNoMatch) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return job.JID, nil
}

type clientEventsArgs struct {
	After *int64        `arg:"after"`
	Wait  time.Duration `arg:"wait"`
}

// clientEvents returns a new position and the events up to it. Without a position it returns the log's end.
func clientEvents(ctx context.Context, env *Env, a clientEventsArgs) ([]any, error) {
	if a.After == nil {
		return []any{env.Store.Latest(), []any{}}, nil
	}
	waiting, cancel := context.WithTimeout(ctx, a.Wait)
	defer cancel()
	records, err := env.Store.Read(waiting, uint64(*a.After))
	if err != nil && waiting.Err() == nil {
		return nil, fmt.Errorf("cannot read events: %w", err)
	}
	after, events := uint64(*a.After), []any{}
	for _, r := range records {
		after = r.Seq
		if r.Tag() != "" {
			events = append(events, EventForPython(r))
		}
	}
	return []any{after, events}, nil
}

// EventForPython returns a record's event as a map of tag, data, seq and any user, marked, and with its secrets masked.
func EventForPython(r *record.Record) *value.Dict {
	event := r.Event()
	given := value.NewDict("tag", value.Marked(event.Tag, value.Event), "data", value.MarkAll(value.Mask(event.Data), value.Event), "seq", event.Seq)
	if event.User != "" {
		given.Set("user", value.Marked(event.User, value.Event))
	}
	return given
}
