package orchestrate

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
)

// The functions of jobs of the kind wire.State. They are stored.
const (
	// applyFunction applies an ordinary state. It is given whether what that watches has changed, and then which steps did.
	applyFunction = "orch.apply"
	// prepareFunction tries the guards of a step of the orchestration's own, and fills its salt slots.
	prepareFunction = "orch.prepare"
	// failFunction is given a fail_function, and the job on whose returns to call it.
	failFunction = "orch.judge"
	// checkFunction runs the check_cmd of a step of the orchestration's own.
	checkFunction = "orch.check"
)

func (m *Machine) taskSpec(function string, positional []any, args *value.Dict) wire.Spec {
	return wire.Spec{Kind: wire.State, Call: wire.CallOf(function, fn.Args{Positional: positional, Keywords: args}), User: m.run.User}
}

// Task is work that a step does on the master, outside the writer's loop.
type Task struct {
	Run     *record.Run
	step    *requisite.Step
	call    wire.Call
	returns []*wire.Return
	dry     bool
	// again is set if an earlier leader had begun the work.
	again bool
}

// TaskOf returns the work of a job of the kind wire.State, or nil if no live run asked for it.
func TaskOf(s *store.State, job *record.Job) *Task {
	run := s.Runs.Get(job.Owner.Run)
	if run == nil {
		return nil
	}
	i := run.PlanIndex(job.Owner.Step)
	t := &Task{Run: s.WithPillar(run.Record), step: &run.Record.Plan[i], call: job.Spec.Call, dry: isDry(run.Record, i)}
	stored := s.Jobs.Get(job.JID)
	t.again = s.Inherited(stored) && !stored.Waiting
	if t.call.Fun == failFunction {
		t.returns = returnsOf(s, value.Str(t.call.Args.Items[1]), nil)
	}
	return t
}

// slotsAre reports whether every function that the task's salt slots call has a trait.
func (t *Task) slotsAre(trait fn.Trait, functions fn.Table[*runtime.Env]) bool {
	return !slices.ContainsFunc(slotsIn(t.call.Kwargs, saltPrefix), func(body any) bool {
		name, _, _ := strings.Cut(value.Str(body), "(")
		f := functions[strings.TrimSpace(name)]
		return f == nil || !f.Is(trait)
	})
}

// Repeatable reports whether the task may be done again after a crash cut it off. Guards and checks only ask, so they may.
func (t *Task) Repeatable(host *runtime.Host) bool {
	switch {
	case t.dry:
		return true
	case t.call.Fun == failFunction:
		f := host.BuiltIn(value.Str(t.call.Args.Items[0]))
		return f != nil && f.Is(fn.Repeatable)
	case t.call.Fun == applyFunction:
		if f := runtime.FindBuiltIn(host.Python, "states", states.Builtin(), t.step.Chunk.Function()); f == nil || !f.Is(fn.Repeatable) {
			return false
		}
	}
	return t.slotsAre(fn.Repeatable, host.Functions)
}

// Do does the work in an environment that has the run's pillar, and returns the job's result.
func (t *Task) Do(ctx context.Context, inner runtime.Env) (any, error) {
	inner.Test, inner.Saltenv = t.dry, t.Run.Env
	if t.call.Fun == failFunction {
		return t.judge(ctx, &inner), nil
	}
	if inner.Test && !t.slotsAre(fn.ReadOnly, inner.Functions) {
		return packResult(requisite.Resultf(requisite.WouldChange, "A slot of it calls a function that a dry run does not.")), nil
	}
	chunk := t.step.Chunk
	chunk.Args = t.call.Kwargs
	env := &states.Env{Env: &inner, Chunk: &chunk, Run: t.Run.Plan}
	if t.call.Fun == checkFunction {
		report := states.CheckCmd(ctx, env)
		result := &requisite.Result{Status: requisite.Succeeded, Comment: value.Box{V: report.Comment}}
		if report.Failed {
			result.Status = requisite.Failed
		}
		return packResult(result), nil
	}
	if t.call.Fun == prepareFunction {
		if result := states.Guard(ctx, env); result != nil {
			return packResult(result), nil
		}
		own := chunk.Args.Clone()
		for _, name := range guards {
			own.Delete(name)
		}
		args, err := states.FillSlots(ctx, &inner, own)
		if err != nil {
			return nil, chunk.Origin.Errorf("%w", err)
		}
		return value.NewDict("args", args), nil
	}
	env.Required = t.Run.Plan.Required(t.step)
	env.Watched = t.call.Args.Items[0] == true
	for _, on := range t.call.Args.Items[1:] {
		env.Changed = append(env.Changed, &t.Run.Plan[on.(int64)].Chunk)
	}
	return t.apply(ctx, env)
}

func (t *Task) apply(ctx context.Context, env *states.Env) (any, error) {
	result := states.ApplyOnMaster(ctx, env, t.again)
	packed := packResult(result)
	if t.dry || result.Status != requisite.Succeeded {
		return packed, nil
	}
	if value.Truth(env.Chunk.Args.Get("reload_grains")) {
		if err := env.Grains.Refresh(); err != nil {
			return nil, env.Chunk.Origin.Errorf("the grains cannot be read again: %w", err)
		}
	}
	packed.Set("again", t.again)
	return packed, nil
}

// judge returns, by minion, why fail_function refuses its return.
func (t *Task) judge(ctx context.Context, env *runtime.Env) *value.Dict {
	reasons := value.NewDict()
	for _, ret := range t.returns {
		if ret.Code != 0 {
			continue
		}
		given := fn.Args{Positional: []any{value.MarkAll(ret.Value.V, value.Event)}}
		switch outcome := fn.Conclude(env.Call(ctx, value.Str(t.call.Args.Items[0]), given)); {
		case outcome.Raised:
			reasons.Set(ret.Minion, value.Concat("fail_function: ", outcome.Result))
		case !value.Truth(outcome.Result):
			reasons.Set(ret.Minion, "fail_function refused its return")
		}
	}
	return reasons
}

// failReason returns why the job of a failFunction refuses a minion's return, or "".
func failReason(review *wire.Return, minion string) string {
	if reasons, ok := review.Value.V.(*value.Dict); ok {
		return reasons.Str(minion)
	}
	return "fail_function: " + value.Str(value.Mask(review.Value.V))
}

func packResult(r *requisite.Result) *value.Dict {
	return value.NewDict("status", string(r.Status), "changes", r.Changes, "comment", r.Comment.V, "extra", r.Extra)
}

func unpackResult(ret *wire.Return) *requisite.Result {
	packed, ok := ret.Value.V.(*value.Dict)
	if !ok {
		return &requisite.Result{Status: requisite.Failed, Comment: ret.Value}
	}
	return &requisite.Result{
		Status: requisite.Status(packed.Str("status")), Changes: packed.Dict("changes"),
		Comment: value.Box{V: packed.Get("comment")}, Extra: packed.Dict("extra"),
	}
}

// unpackArgs returns the filled arguments in the verdict of a prepareFunction, or nil if the step is not to run.
func unpackArgs(ret *wire.Return) *value.Dict {
	packed, _ := ret.Value.V.(*value.Dict)
	return packed.Dict("args")
}
