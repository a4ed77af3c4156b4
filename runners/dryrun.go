package runners

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
)

// heldBack gathers a warning for each function that a dry run's templates did not call.
type heldBack struct {
	mu       sync.Mutex
	warnings []string
}

type heldBackKey struct{}

// withHeldBack returns the context in which to render a plan, and what gives the warnings afterwards.
func withHeldBack(ctx context.Context) (context.Context, func() []string) {
	held := &heldBack{}
	return context.WithValue(ctx, heldBackKey{}, held), func() []string {
		held.mu.Lock()
		defer held.mu.Unlock()
		return held.warnings
	}
}

func noteHeldBack(ctx context.Context, kind wire.Kind, call wire.Call) {
	held, ok := ctx.Value(heldBackKey{}).(*heldBack)
	if !ok {
		return
	}
	what := fmt.Sprintf("the %s function %s", kind, call.Fun)
	if a, err := fn.Bind[executeArgs](call.Arguments()); call.Fun == "salt.execute" && err == nil {
		what = a.Fun + " on minions"
	}
	warning := "This dry run did not call " + what + ", which may have effects. The template got {} in place of its result, so the plan may lack steps."
	held.mu.Lock()
	defer held.mu.Unlock()
	if !slices.Contains(held.warnings, warning) {
		held.warnings = append(held.warnings, warning)
	}
}
