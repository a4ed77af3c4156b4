package runners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/orchestrate"
)

// Rendering is repeated after a crash. Once the plan is stored, the run resumes and its runner is not called again.
var (
	orchestrateRunner = fn.New("state.orchestrate", "Run an orchestration.", stateOrchestrate, fn.Repeatable)
	showSLSRunner     = fn.New("state.orchestrate_show_sls", "Show what an orchestration renders to.", stateShowSLS, fn.Repeatable)
)

func stateRunners() []*Func {
	return []*Func{
		orchestrateRunner, orchestrateRunner.Alias("state.orch"), orchestrateRunner.Alias("state.sls"),
		showSLSRunner, showSLSRunner.Alias("state.orch_show_sls"),
		fn.New("state.orchestrate_high", "Run an orchestration that is given as data.", stateOrchestrateHigh, fn.Repeatable),
		fn.New("state.orchestrate_single", "Run an orchestration of one step.", stateOrchestrateSingle, fn.Repeatable),
	}
}

type orchestrateArgs struct {
	Mods      fn.Names    `arg:"mods,required" doc:"SLS files to run."`
	Saltenv   string      `arg:"saltenv" doc:"Their environment. The default is that of the step which nests the run, or base."`
	Test      bool        `arg:"test" doc:"Change nothing, and say what would run."`
	Exclude   any         `arg:"exclude" doc:"SLS files to leave out, or a list of {sls: name} and {id: name}."`
	Pillar    *value.Dict `arg:"pillar" doc:"Values to merge over the pillar."`
	Pillarenv string      `arg:"pillarenv" doc:"Environment of the pillar."`
	Lock      any         `arg:"lock,keyword" doc:"Name that the run holds. It waits until no other holds that."`
	Deadline  any         `arg:"deadline,keyword" doc:"How long the run may take. Then its work is ended, and only steps with always still run."`
	_         fn.Lacks    `arg:"pillar_enc"`
	_         fn.Ignores  `arg:"orchestration_jid,queue"`
}

// newRun returns a run without its plan.
func (e *Env) newRun(a orchestrateArgs) (*record.Run, error) {
	run := &record.Run{JID: e.JID, Mods: a.Mods, Env: a.Saltenv, Pillar: a.Pillar, Pillarenv: a.Pillarenv, Test: a.Test, User: e.User}
	if e.RunPages != "" {
		run.URL = e.RunPages + e.JID
	}
	var badLock, badDeadline error
	err := e.inherit(run)
	run.Env = cmp.Or(run.Env, "base")
	run.Test = run.Test || value.Truth(e.Config.Opts.Get("test"))
	run.Lock, badLock = orchestrate.LockName(a.Lock)
	run.Deadline, badDeadline = orchestrate.ParseDeadline(a.Deadline)
	return run, errors.Join(err, badLock, badDeadline)
}

// inherit looks at the state only for a nested run, since that waits for the commit under way.
func (e *Env) inherit(run *record.Run) error {
	if e.Job != nil && e.Job.Owner.Run == "" {
		orchestrate.InheritFromJob(e.Job, run)
		return nil
	}
	var tooDeep error
	err := e.View(func(s *store.State) {
		orchestrate.Inherit(s, run)
		tooDeep = orchestrate.CheckDepth(s, e.JID)
	})
	return errors.Join(err, tooDeep)
}

// RunEnv returns the environment of a run's states on the master.
func (m *Master) RunEnv(ctx context.Context, run *record.Run) (*runtime.Env, error) {
	return m.runEnv(ctx, run, time.Time{})
}

// runEnv returns an environment whose pillar is as it was at some time after since or, for zero, when it is first read.
func (m *Master) runEnv(ctx context.Context, run *record.Run, since time.Time) (*runtime.Env, error) {
	env := m.Host.Env(run.JID, run.User)
	env.Saltenv, env.Test = run.Env, run.Test
	env, err := env.WithPillar(ctx, runtime.PillarRequest{Pillarenv: run.Pillarenv, Inline: run.Pillar})
	if err == nil {
		env.SharePillar(pillar.Freshness{Since: since})
	}
	return env, err
}

func (e *Env) renderRun(ctx context.Context, run *record.Run, request sls.Request) (*sls.High, error) {
	since := cmp.Or(e.Committed, time.Now())
	templates, err := e.runEnv(ctx, run, since)
	if err != nil {
		return nil, err
	}
	templates.Files = e.snapshots.Since(templates.Files, since)
	renderer, opts := templates.Renderer(ctx), templates.Config.Opts.Clone()
	opts.Update(value.NewDict("test", run.Test, "saltenv", run.Env))
	renderer.Vars["opts"], renderer.KeepTypes = opts, renderer.KeepTypes || value.MarkingsOf(run.Pillar).Marks&value.Event != 0
	if e.Restrict != nil {
		e.Restrict(renderer)
	}
	renderer.Vars["run"] = orchestrate.RunVariable(run)
	request.Env = run.Env
	high, err := sls.Render(ctx, renderer, request)
	return high, cmp.Or(templates.PillarFailure(), err)
}

func (e *Env) planRun(ctx context.Context, run *record.Run, request sls.Request) (requisite.Plan, error) {
	high, err := e.renderRun(ctx, run, request)
	if err != nil {
		return nil, err
	}
	chunks, err := high.Chunks()
	if err != nil {
		return nil, err
	}
	plan, err := requisite.Build(chunks, e.Config.Failhard)
	if err != nil {
		return nil, err
	}
	for i := range plan {
		arg, _ := plan[i].Chunk.Args.Entry("arg")
		if words, ok := value.Items(arg.Value); ok && plan[i].Chunk.State == "salt" {
			arg.Value = yaml.Settled(words)
			plan[i].Chunk.Args.Put(arg)
		}
		if err := wire.CheckValue("a step's id", plan[i].Chunk.ID.V, wire.MaxEvent); err != nil {
			return nil, plan[i].Chunk.Origin.Errorf("%w", err)
		}
		if err := wire.CheckValue("its arguments", plan[i].Chunk.Args, wire.MaxReturn); err != nil {
			return nil, plan[i].Chunk.Origin.Errorf("the step %s: %w", value.Show(plan[i].Chunk.ID.V), err)
		}
		plan[i].Failhard = plan[i].Failhard && !run.Test // a dry run shows all that it can
	}
	return plan, orchestrate.Check(plan)
}

// beginRun renders a plan and hands it to the driver. A run that is refused is stored too, so that it can be found.
func (e *Env) beginRun(ctx context.Context, a orchestrateArgs, request sls.Request) (any, error) {
	run, err := e.newRun(a)
	if err == nil {
		rendering, warnings := withHeldBack(ctx)
		run.Plan, err = e.planRun(rendering, run, request)
		run.Warnings = warnings()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		run.Plan, run.Refusal = nil, errorMessages(err)
	}
	run.Bare = request.Data != nil
	e.Store.Go(func(tx *store.Tx) {
		if job := tx.Jobs.Get(run.JID); job == nil || len(job.Turns) == 0 {
			return // it was cancelled meanwhile
		}
		if err := tx.TryAppend(e.Effect, orchestrate.Stored(tx.State, run, a.Pillar)); err != nil {
			run.Plan, run.Pillar, run.Refusal = nil, nil, []string{err.Error()}
			tx.Append(e.Effect, run)
		}
	})
	return nil, ErrHandedOver
}

func errorMessages(err error) (messages []string) {
	for _, fault := range sls.Faults(err) {
		messages = append(messages, fault.Error())
	}
	return messages
}

func stateOrchestrate(ctx context.Context, env *Env, a orchestrateArgs) (any, error) {
	return env.beginRun(ctx, a, a.request())
}

type dataRunArgs struct {
	Test   bool        `arg:"test" doc:"Change nothing, and say what would run."`
	Queue  bool        `arg:"queue" doc:"Has no effect: runs do not exclude each other."`
	Pillar *value.Dict `arg:"pillar" doc:"Values to merge over the pillar."`
}

type highRunArgs struct {
	Data *value.Dict `arg:"data,required" doc:"The steps, as a rendered SLS has them."`
	dataRunArgs
}

func stateOrchestrateHigh(ctx context.Context, env *Env, a highRunArgs) (any, error) {
	return env.beginRun(ctx, orchestrateArgs{Test: a.Test, Pillar: a.Pillar}, sls.Request{Data: a.Data.DeepCopy()})
}

type singleRunArgs struct {
	Fun  string  `arg:"fun,required" doc:"The step's function, such as salt.wheel."`
	Name fn.Text `arg:"name,required" doc:"The step's name."`
	dataRunArgs
	More *value.Dict `arg:"**" doc:"The step's other arguments."`
}

func stateOrchestrateSingle(ctx context.Context, env *Env, a singleRunArgs) (any, error) {
	if !strings.Contains(a.Fun, ".") {
		return nil, fmt.Errorf("the function is %q, want a name such as salt.wheel", a.Fun)
	}
	if a.Pillar != nil && a.Fun == "salt.state" {
		a.More.Set("pillar", a.Pillar)
	}
	data := value.NewDict(a.Name.V, value.NewDict(a.Fun, value.NewList(a.More)))
	return stateOrchestrateHigh(ctx, env, highRunArgs{data, a.dataRunArgs})
}

type showRunArgs struct {
	Mods    fn.Names `arg:"mods,required" doc:"SLS files to render."`
	Saltenv string   `arg:"saltenv" doc:"Their environment."`
	dataRunArgs
	Pillarenv string   `arg:"pillarenv" doc:"Environment of the pillar."`
	_         fn.Lacks `arg:"pillar_enc"`
}

func stateShowSLS(ctx context.Context, env *Env, a showRunArgs) (any, error) {
	run, err := env.newRun(orchestrateArgs{Saltenv: a.Saltenv, Test: a.Test, Pillar: a.Pillar, Pillarenv: a.Pillarenv})
	var high *sls.High
	if err == nil {
		high, err = env.renderRun(ctx, run, sls.Request{Mods: a.Mods})
	}
	if err != nil {
		return fn.WithCode(value.NewDict(env.Config.ID, errorMessages(err)), 1)
	}
	return value.NewDict(env.Config.ID, high.Dict()), nil
}
