package states

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/minion/runtime"
)

// universal names the arguments that every state takes, beside requisites and what else a plan has taken out.
var universal = []string{
	"onlyif", "unless", "creates", "check_cmd", "cmd_opts_exclude", "retry", "fire_event", "saltenv", "runas", "umask",
	"reload_modules", "force_reload_modules", "reload_grains", "reload_pillar", "aggregate",
}

// Apply makes one attempt at the environment's chunk: its guards, its slots, its function and its check_cmd. In a dry
// run, env.Test, it changes nothing.
func Apply(ctx context.Context, env *Env) *requisite.Result {
	began := time.Now()
	result := catch(env, func() *requisite.Result { return attempt(ctx, env) })
	result.Started, result.Duration = began.UnixMicro(), time.Since(began)
	return result
}

func attempt(ctx context.Context, env *Env) *requisite.Result {
	f, err := env.find(ctx, env.Chunk.Function())
	if err != nil {
		return failure(env, err)
	}
	if env, err = scope(env, f); err != nil {
		return failure(env, err)
	}
	if result := Guard(ctx, env); result != nil {
		return result
	}
	args, err := FillSlots(ctx, env.Env, ownArguments(f, env.Chunk.Args))
	if err != nil {
		return failure(env, err)
	}
	var mask any
	if !declares(f, "umask") {
		mask = rawArgument(env.Chunk.Args, "umask")
	}
	var result *requisite.Result
	if err := withUmask(mask, func() { result = call(ctx, env, f, args) }); err != nil {
		return failure(env, err)
	}
	if args := env.Chunk.Args; !env.Test && (value.Truth(args.Get("force_reload_modules")) || result.Changed() && value.Truth(args.Get("reload_modules"))) {
		env.ReloadModules()
	}
	return result
}

// scope returns the environment as the chunk's function is to see it.
func scope(env *Env, f *Func) (*Env, error) {
	scoped, inner := *env, *env.Env
	scoped.Env = &inner
	for _, name := range []string{env.Chunk.Origin.Env, env.Chunk.Args.Str("saltenv")} {
		if name != "" {
			inner.Saltenv = name
		}
	}
	if value.Truth(env.Chunk.Args.Get("runas_password")) && !declares(f, "runas_password") {
		return nil, errors.New(`Natron lacks the argument "runas_password"`)
	}
	return &scoped, nil
}

func declares(f *Func, name string) bool {
	return slices.ContainsFunc(f.Params(), func(p fn.Param) bool { return p.Name == name })
}

// rawArgument returns an argument, and a number as it was written.
func rawArgument(args *value.Dict, name string) any {
	e, _ := args.Entry(name)
	if e.Raw != "" {
		return e.Raw
	}
	return e.Value
}

func hasCommands(args *value.Dict) bool {
	return args.Has("onlyif") || args.Has("unless") || args.Has("check_cmd")
}

// ownArguments leaves out what is meant for the engine, unless the function declares it too.
func ownArguments(f *Func, args *value.Dict) *value.Dict {
	guarded := hasCommands(args) && !declares(f, "**")
	own := value.NewDict()
	for _, e := range args.Entries() {
		name := value.Str(e.Key)
		if engines := slices.Contains(universal, name) || guarded && slices.Contains(sharedWithGuards, name); !engines || declares(f, name) {
			own.Put(e)
		}
	}
	return own
}

func call(ctx context.Context, env *Env, f *Func, args *value.Dict) *requisite.Result {
	var warnings []string
	name := f.Name
	f, bound, err := env.choose(ctx, f, fn.Args{Keywords: args, Warn: func(message string) {
		warnings = append(warnings, env.Chunk.Origin.Errorf("%s: %s", name, message).Error())
	}})
	if err != nil {
		return failure(env, err)
	}
	if runas := env.Chunk.Args.Get("runas"); value.Truth(runas) && !declares(f, "runas") {
		env.RunAs = value.Str(runas)
	}
	planned, err := f.Call(ctx, env, bound)
	plan, _ := planned.(Plan)
	given := value.Tuple{args, env.Chunk.Args}
	plan.Report = plan.withSecretsOf(given) // a checkpoint may keep it as the result
	status, report := requisite.Succeeded, plan.Report
	// A state that could not even be planned has not run, and no check_cmd makes it a success.
	checked := err == nil && !env.Test && !declares(f, "check_cmd")
	switch {
	case plan.Apply == nil:
	case env.Test:
		status = requisite.WouldChange
	case env.applying != nil:
		report, err = env.applying(ctx, f, plan)
	default:
		report, err = plan.run(ctx)
	}
	if err != nil {
		report.Failed, report.Comment = true, failure(env, env.handoff().Advise(ctx, f, bound, err)).Comment.V
	}
	if checked && !errors.Is(err, fn.ErrUnquoted) && !errors.Is(err, errSuspended) {
		report = check(ctx, env, report)
	}
	if report.Failed {
		status = requisite.Failed
	}
	report = report.withSecretsOf(given)
	result := &requisite.Result{Status: status, Changes: report.Changes, Comment: value.Box{V: report.Comment}}
	for _, warning := range slices.Concat(plan.Warnings, report.Warnings) {
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	if warnings != nil {
		result.Extra = value.NewDict("warnings", value.Strings(warnings))
	}
	return result
}

// withSecretsOf marks the secrets of a state's arguments where the report repeats them. A path or a name loses its marks
// as it is bound, and programs and files know nothing of marks.
func (r Report) withSecretsOf(args any) Report {
	if r.Comment = runtime.WithSecretsOf(r.Comment, args); r.Changes != nil {
		r.Changes = runtime.WithSecretsOf(r.Changes, args).(*value.Dict)
	}
	return r
}

// run applies the plan. A panic in it fails this state alone.
func (p Plan) run(ctx context.Context) (report Report, err error) {
	defer panics.Recover(&err)
	return p.Apply(ctx)
}

// catch returns the result of work on a state, or a failure if that panics.
func catch(env *Env, work func() *requisite.Result) (result *requisite.Result) {
	if err := panics.Contain(func() { result = work() }); err != nil {
		return failure(env, err)
	}
	return result
}

// failure returns the result of a state that ended in an error, which names the line at fault.
func failure(env *Env, err error) *requisite.Result {
	origin := env.Chunk.Origin
	if bad := new(fn.ArgError); errors.As(err, &bad) && bad.Line >= origin.Line && bad.Line > 0 {
		origin.Line = bad.Line
	}
	return requisite.Resultf(requisite.Failed, "%v", origin.Errorf("%w", err))
}
