package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
)

// run is one application of a plan. Its fields belong to the goroutine of execute.
type run struct {
	*session
	plan    requisite.Plan
	machine *requisite.Machine
	log     *checkpoints
	ended   int
	// initialized has the names of the Python modules whose mod_init is done.
	initialized sync.Map
}

// ending is a step's result, or nil if the step is left to a later start of the minion.
type ending struct {
	index  int
	result *requisite.Result
}

// execute applies a plan, or what is left of it, and returns each step's result.
func (s *session) execute(ctx context.Context, log *checkpoints) ([]*requisite.Result, error) {
	r := &run{session: s, plan: log.plan, machine: log.plan.Start(), log: log}
	endings, running, suspended := make(chan ending), 0, false
	for {
		decision, ok := requisite.Decision{}, false
		if ctx.Err() == nil && s.stopping.Err() == nil {
			decision, ok = r.machine.Next()
		}
		var end ending
		switch {
		case ok && (r.plan[decision.Index].Parallel || running > 0):
			work := r.prepare(decision)
			running++
			go func() { endings <- r.inParallel(ctx, decision.Index, work) }()
			continue
		case ok:
			end = r.prepare(decision)(ctx)
		case running > 0:
			end = <-endings
			running--
		case !suspended && r.machine.Done():
			return r.machine.Results(), nil
		case s.stopping.Err() != nil:
			return nil, errors.Join(errSuspended, log.keep())
		default:
			return nil, context.Cause(ctx)
		}
		if end.result == nil {
			suspended = true
			continue
		}
		r.finish(ctx, end)
	}
}

// inParallel does the work of a step beside others, once it has a slot.
func (r *run) inParallel(ctx context.Context, index int, work func(context.Context) ending) ending {
	ctx, release, err := slots.Acquire(ctx)
	if err != nil {
		return ending{index: index}
	}
	defer release()
	if r.stopping.Err() != nil {
		return ending{index: index}
	}
	return work(ctx)
}

// prepare returns the work of a step, which may be done by any goroutine.
func (r *run) prepare(d requisite.Decision) func(context.Context) ending {
	step := &r.plan[d.Index]
	if d.Result != nil {
		d.Result.Started = time.Now().UnixMicro()
	}
	if result := cmp.Or(r.log.earlier[d.Index].Result, d.Result); result != nil {
		return func(context.Context) ending { return ending{d.Index, result} }
	}
	inner := *r.env
	inner.Test = inner.Test || step.Role == requisite.Probe
	env := &Env{Env: &inner, Chunk: &step.Chunk, Watched: d.Watched, Run: r.plan, Required: r.plan.Required(step)}
	env.initialized = &r.initialized
	env.resumes = r.log.journal != nil && d.Index < len(r.plan)-1
	for _, need := range step.Needs {
		for _, on := range need.On {
			if result := r.machine.Results()[on]; result != nil && result.Status == requisite.Succeeded {
				env.Succeeded = append(env.Succeeded, &r.plan[on].Chunk)
			}
		}
	}
	for _, on := range r.machine.ChangedWatches(d.Index) {
		env.Changed = append(env.Changed, &r.plan[on].Chunk)
	}
	watched := r.machine.TriggersOthers(d.Index)
	return func(ctx context.Context) ending {
		return ending{d.Index, catch(env, func() *requisite.Result { return r.attempts(ctx, env, d.Index, watched) })}
	}
}

// attempts applies a state as often as its retry asks.
func (r *run) attempts(ctx context.Context, env *Env, index int, watched bool) *requisite.Result {
	retry, err := requisite.ParseRetry(env.Chunk.Args.Get("retry"))
	if err != nil {
		return failure(env, err)
	}
	cut := r.log.earlier[index]
	if cut.Attempt >= retry.Attempts && !cut.Repeatable {
		return failure(env, errInterrupted)
	}
	began := time.Now()
	var history value.Builder
	for attempt := cut.Attempt + 1; ; attempt++ {
		endsMinion := false
		env.applying = func(ctx context.Context, f *Func, plan Plan) (Report, error) {
			endsMinion = plan.EndsMinion
			return r.log.apply(ctx, index, intent{attempt: attempt, watched: watched}, f, plan)
		}
		result := Apply(ctx, env)
		if result.Failed() && r.stopping.Err() != nil && (ctx.Err() != nil || endsMinion) {
			return nil
		}
		pause, again := retry.Next(attempt, result, env.Test, rand.Float64)
		if !again {
			if history.Len() > 0 {
				result.Comment.V = value.Concat(history.Value(), cmp.Or(result.Comment.V, ""))
			}
			if cut.Repeatable && !result.Changed() && !result.Failed() {
				result.Changes = cut.Changes // the last process made them, and what watches this state is still to act
			}
			result.Started, result.Duration = began.UnixMicro(), time.Since(began)
			return result
		}
		history.Write(value.Concat("Attempt ", strconv.Itoa(attempt), " gave ", !result.Failed(), ": ", cmp.Or(result.Comment.V, ""), "\n"))
		select {
		case <-time.After(pause):
		case <-r.stopping.Done():
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// finish takes a step's result, and does what its arguments ask for after it.
func (r *run) finish(ctx context.Context, end ending) {
	step, result := &r.plan[end.index], end.result
	reported := step.Reports(result)
	if r.log.earlier[end.index].Result == nil {
		r.log.finish(end.index, result)
		if reported && r.followUp(ctx, step, result) {
			r.log.finish(end.index, result)
		}
	}
	if reported {
		r.ended++
	}
	r.machine.Finish(end.index, result)
}

// followUp reports whether it had to amend the result.
func (r *run) followUp(ctx context.Context, step *requisite.Step, result *requisite.Result) (amended bool) {
	// A run that is resumed has fresh grains and pillar anyway.
	if err := r.reload(ctx, step.Chunk.Args, result); err != nil && r.stopping.Err() == nil {
		result.Status, result.Comment.V, amended = requisite.Failed, step.Chunk.Origin.Errorf("%w", err).Error(), true
	}
	if err := r.fireEvent(ctx, step, result); err != nil {
		result.Warn(fmt.Sprint("The event of its result was not sent: ", err))
		return true
	}
	return amended
}

func (r *run) reload(ctx context.Context, args *value.Dict, result *requisite.Result) error {
	if r.env.Test || result.Status != requisite.Succeeded {
		return nil
	}
	if value.Truth(args.Get("reload_grains")) {
		if err := r.env.Grains.Refresh(); err != nil {
			return fmt.Errorf("the grains cannot be read again: %w", err)
		}
	}
	if value.Truth(args.Get("reload_pillar")) {
		env, err := r.env.WithPillar(ctx, r.pillar)
		if err != nil {
			return fmt.Errorf("reload_pillar: %w", err)
		}
		r.env = env
	}
	return nil
}

// fireEvent sends the event that fire_event asks for.
func (r *run) fireEvent(ctx context.Context, step *requisite.Step, result *requisite.Result) error {
	if r.env.Send == nil {
		return nil
	}
	tag, data := step.ResultEvent(cmp.Or(r.env.JID, "req"), r.env.Config.ID, result, r.ended)
	if data == nil {
		return nil
	}
	_, err := r.env.Call(ctx, "event.fire_master", fn.Call(data, tag))
	return err
}
