package runners

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/orchestrate"
)

func saltRunners() []*Func {
	return []*Func{
		fn.New("salt.cmd", "Run an execution function on the master.", saltCmd),
		fn.New("salt.execute", "Run an execution function on minions, and return their answers.", saltExecute, fn.Repeatable),
	}
}

// MasterFunctions returns the execution functions that only the master has, for its templates and states.
func MasterFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("saltutil.runner", "Run a runner. In a dry run, a built-in one that may have effects returns {} instead.", saltutilRunner),
		fn.New("saltutil.wheel", "Run a wheel function. In a dry run, a built-in one that may have effects returns {} instead.", saltutilWheel),
		fn.New("saltutil.cmd", "Run an execution function on minions. In a dry run, one that may have effects returns {} instead.", saltutilCmd),
	}
}

// runWithin runs a job as part of another, with which it is cancelled, and returns its verdicts. If the other is being
// repeated after a crash, the job that it had started takes the place of a new one.
func (m *Master) runWithin(ctx context.Context, parent string, spec wire.Spec) ([]wire.Return, error) {
	job, err := jobs.Decide(m.Jobs, func(tx *store.Tx) (*record.Job, error) {
		if job := m.Jobs.Rejoin(tx, parent, func(job *record.Job) bool { return orchestrate.SameJob(job.Spec, spec) }); job != nil {
			return job, nil
		}
		var owner record.Owner
		cause, cut := tx.CauseIn(ctx)
		if outer := tx.Jobs.Get(parent); outer != nil {
			cause, owner = outer.Effect, orchestrate.Within(parent)
		}
		if err := cmp.Or(ctx.Err(), cut, orchestrate.CheckDepth(tx.State, parent)); err != nil {
			return nil, err
		}
		return m.Jobs.Start(tx, spec, cause, owner)
	}, &spec)
	var all []wire.Return
	for next := (wire.Verdicts{}); err == nil && !next.Ended; {
		next, _, err = m.Jobs.Await(ctx, wire.Progress{JID: job.JID, Have: len(all)}, time.Hour)
		all = append(all, next.Returns...)
	}
	return all, err
}

// CallFrom is the master's runtime.Host.Runner. What may have effects is a job of its own. A dry run does not call it if
// it is built in; a site's own function is called, as in Salt.
func (m *Master) CallFrom(ctx context.Context, env *runtime.Env, kind wire.Kind, call wire.Call) (any, error) {
	f, err := m.find(ctx, kind, call.Fun)
	switch {
	case err != nil:
		return nil, err
	case f.Is(fn.ReadOnly), isReadOnlyCall(env, call):
		return f.Call(ctx, &Env{Master: m, JID: env.JID, User: env.User}, call.Arguments())
	case env.Test && f == m.Functions[kind][call.Fun]:
		noteHeldBack(ctx, kind, call)
		return value.NewDict(), f.Check(call.Arguments())
	}
	returns, err := m.runWithin(ctx, env.JID, wire.Spec{Kind: kind, Call: call, User: env.User})
	if err != nil {
		return nil, err
	}
	if returns[0].Raised {
		return nil, errors.New(value.Str(value.Mask(returns[0].Value.V)))
	}
	return fn.WithCode(returns[0].Value.V, returns[0].Code)
}

// isReadOnlyCall reports whether a runner that can have effects has none with the given arguments.
func isReadOnlyCall(env *runtime.Env, call wire.Call) bool {
	readOnly := func(name string) bool { return env.Functions[name] != nil && env.Functions[name].Is(fn.ReadOnly) }
	switch call.Fun {
	case "salt.execute":
		a, err := fn.Bind[executeArgs](call.Arguments())
		return err == nil && readOnly(a.Fun)
	case "salt.cmd":
		a, err := fn.Bind[saltCmdArgs](call.Arguments())
		return err == nil && readOnly(a.Fun)
	case "manage.down":
		a, err := fn.Bind[downArgs](call.Arguments())
		return err == nil && !a.RemoveKeys
	}
	return false
}

type saltutilRunnerArgs struct {
	orchestrate.RunnerArgs
	FullReturn bool `arg:"full_return,keyword" doc:"Return a map with the result under return, and success."`
}

func saltutilRunner(ctx context.Context, env *runtime.Env, a saltutilRunnerArgs) (any, error) {
	call := a.Call()
	if !orchestrate.Begins(&wire.Spec{Kind: wire.Runner, Call: call}) && call.Kwargs.Has("saltenv") {
		if f := Tables()[wire.Runner][call.Fun]; f != nil && f.Check(call.Arguments()) != nil {
			call.Kwargs.Delete("saltenv") // Salt passes it only to a runner that takes it
		}
	}
	result, err := env.Runner(ctx, env, wire.Runner, call)
	if a.FullReturn {
		return fullReturn(env, "runner."+a.Name, result, err)
	}
	return result, err
}

func fullReturn(env *runtime.Env, name string, result any, err error) (any, error) {
	outcome := fn.Conclude(result, err)
	return value.NewDict("fun", name, "user", env.User, "return", outcome.Result, "success", outcome.Code == 0), nil
}

type passedArgs struct {
	Args   []any       `arg:"*" doc:"Its arguments."`
	Kwargs *value.Dict `arg:"**" doc:"Its keywords."`
}

type saltutilWheelArgs struct {
	Name string `arg:"name,required" doc:"Wheel function to run."`
	passedArgs
}

func saltutilWheel(ctx context.Context, env *runtime.Env, a saltutilWheelArgs) (any, error) {
	result, err := env.Runner(ctx, env, wire.Wheel, wire.CallOf(a.Name, fn.Args{Positional: a.Args, Keywords: a.Kwargs}))
	return fullReturn(env, "wheel."+a.Name, result, err)
}

type saltCmdArgs struct {
	Fun string `arg:"fun,required" doc:"Execution function to run."`
	passedArgs
	WithPillar bool `arg:"with_pillar" doc:"Compile the master's pillar for it."`
}

func saltCmd(ctx context.Context, env *Env, a saltCmdArgs) (_ any, err error) {
	local := env.Host.Env(env.JID, env.User)
	if a.WithPillar {
		if local, err = local.WithPillar(ctx, runtime.PillarRequest{}); err != nil {
			return nil, err
		}
	}
	return local.Call(ctx, a.Fun, fn.Args{Positional: a.Args, Keywords: a.Kwargs})
}

type executeArgs struct {
	Target     any           `arg:"tgt,required" doc:"Minions to run on."`
	Fun        string        `arg:"fun,required" doc:"Execution function to run."`
	Arg        []any         `arg:"arg" doc:"Positional arguments."`
	Timeout    time.Duration `arg:"timeout" doc:"Time within which a minion must start the job."`
	TargetType string        `arg:"tgt_type" doc:"Type of the target."`
	Kwarg      *value.Dict   `arg:"kwarg,keyword" doc:"Keyword arguments."`
	Batch      string        `arg:"batch,keyword" doc:"Run on so many minions at a time, or on a percentage."`
	Subset     int           `arg:"subset,keyword" doc:"Run on so many of the targets, picked at random."`
	FullReturn bool          `arg:"full_return,keyword" doc:"Give each answer as a map of ret, retcode and jid."`
	_          fn.Lacks      `arg:"ret,jid,ssh"`
	_          fn.Ignores    `arg:"expect_minions"`
}

// saltExecute marks the answers as it does event text: a minion is not to write the master's templates.
func saltExecute(ctx context.Context, env *Env, a executeArgs) (any, error) {
	positional, keywords := yaml.Keywords(a.Arg)
	keywords.Update(a.Kwarg)
	returns, err := env.runWithin(ctx, env.JID, wire.Spec{
		Kind: wire.Local, Call: wire.CallOf(a.Fun, fn.Args{Positional: positional, Keywords: keywords}), User: env.User,
		Target: value.Box{V: a.Target}, TargetType: a.TargetType, TTL: cmp.Or(a.Timeout, env.Config.Timeout), Batch: a.Batch, Subset: a.Subset,
	})
	if errors.Is(err, jobs.ErrNoMatch) {
		return fn.WithCode(value.NewDict(), 1)
	} else if err != nil {
		return nil, err
	}
	answers, code := map[string]any{}, 0
	for _, ret := range returns {
		answer := value.MarkAll(ret.Value.V, value.Event)
		if ret.Verdict != wire.Returned {
			answer = false
		}
		if a.FullReturn {
			answer = value.NewDict("ret", answer, "retcode", ret.Code, "jid", ret.JID)
		}
		answers[ret.Minion] = answer
		if ret.Code != 0 {
			code = 1
		}
	}
	return fn.WithCode(value.From(answers), code)
}

func saltutilCmd(ctx context.Context, env *runtime.Env, a executeArgs) (any, error) {
	args := fn.Call(a.Target, a.Fun, value.NewList(a.Arg...), a.Timeout.Seconds(), a.TargetType).
		With("kwarg", a.Kwarg, "batch", a.Batch, "subset", a.Subset, "full_return", true)
	return env.Runner(ctx, env, wire.Runner, wire.CallOf("salt.execute", args))
}
