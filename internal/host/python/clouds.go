package python

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Clouds is the kind of Salt's cloud drivers. It is not among kinds: only those of Salt and its extensions are loaded.
const Clouds = "clouds"

// CallCloudDriver calls a function of a cloud driver of Salt's. The driver is loaded for the
// one call, with the scope's opts. During create or an action, the scope's functions of the kind "cloud" are called: sending
// before the driver starts, refused if it declines before it has sent anything, and bootstrap with the machine's login.
func (r *Runtime) CallCloudDriver(ctx context.Context, scope *Scope, driver, function string, args fn.Args) (any, error) {
	l := r.library(scope)
	claimants := l.saltClaimants(Clouds, driver)
	if len(claimants) == 0 {
		return nil, fn.Unknown(driver, nil)
	}
	return fn.Tolerate(l.call(ctx, scope, "cloud", claimants[0].place(), function, value.Tuple(args.Positional), args.Keywords))
}
