package python

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Clouds is the kind of Salt's cloud drivers. It is not among kinds: only those of Salt and its extensions are loaded.
const Clouds = "clouds"

// CallCloudDriver calls the first of some functions that a cloud driver of Salt's has. The driver is loaded for the
// one call, with the scope's opts. During create, the scope's functions of the kind "cloud" are called as
// natron_host/clouds.py describes.
func (r *Runtime) CallCloudDriver(ctx context.Context, scope *Scope, driver string, functions []string, args fn.Args) (any, error) {
	l := r.library(scope)
	claimants := l.saltClaimants(Clouds, driver)
	if len(claimants) == 0 {
		return nil, fn.Unknown(driver, nil)
	}
	return fn.Tolerate(l.call(ctx, scope, "cloud", claimants[0].place(), value.Strings(functions), value.Tuple(args.Positional), args.Keywords))
}
