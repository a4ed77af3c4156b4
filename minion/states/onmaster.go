package states

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/tree/requisite"
)

// stopTime is how long a state that has had the master restarted waits for the stop.
const stopTime = 90 * time.Second

// ApplyOnMaster is Apply for a step of an orchestration. Again is set if an earlier master had begun it.
func ApplyOnMaster(ctx context.Context, env *Env, again bool) *requisite.Result {
	own := *env
	own.applying = func(ctx context.Context, f *Func, plan Plan) (Report, error) {
		if !plan.EndsMinion || !f.Is(fn.Repeatable) {
			return plan.run(ctx)
		}
		return restartMaster(ctx, plan, again)
	}
	return Apply(ctx, &own)
}

// restartMaster applies a plan that ends this process. The next master finds the step unfinished, and has only to
// report it: to apply it there too would restart the master for ever.
func restartMaster(ctx context.Context, plan Plan, again bool) (Report, error) {
	if again {
		return Report{Changes: plan.Changes, Comment: "The master was restarted."}, nil
	}
	report, err := plan.run(ctx)
	if err == nil && !report.Failed {
		_ = clock.Sleep(ctx, stopTime) // so that the stop cuts off no later step
	}
	return report, err
}

// CheckCmd returns what the chunk's check_cmd says of work that was done elsewhere.
func CheckCmd(ctx context.Context, env *Env) Report { return check(ctx, env, Report{}) }
