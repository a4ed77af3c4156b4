package states

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/value"
)

// Apply makes one attempt at the environment's chunk. In a dry run, env.Test, it changes nothing.
func Apply(ctx context.Context, env *Env) *requisite.Result {
	began := time.Now()
	result := attempt(ctx, env)
	result.Started, result.Duration = began.UnixMicro(), time.Since(began)
	return result
}

func attempt(ctx context.Context, env *Env) *requisite.Result {
	f, err := Builtin.Find(env.Chunk.Function())
	var planned any
	if err == nil {
		planned, err = f.Call(ctx, env, fn.Args{Keywords: env.Chunk.Args})
	}
	plan, _ := planned.(Plan)
	status, report := requisite.Succeeded, plan.Report
	if plan.Apply != nil && env.Test {
		status = requisite.WouldChange
	} else if plan.Apply != nil && err == nil {
		report, err = plan.Apply(ctx)
	}
	if err != nil {
		report.Failed, report.Comment = true, env.Chunk.Origin.Errorf("%w", err).Error()
	}
	if report.Failed {
		status = requisite.Failed
	}
	return &requisite.Result{Status: status, Changes: report.Changes, Comment: value.Box{V: report.Comment}}
}
