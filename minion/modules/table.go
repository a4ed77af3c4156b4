// Package modules holds the execution functions: what "salt" runs on minions, and templates call.
package modules

import (
	"context"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

// Builtin returns every function of this package.
func Builtin() []*runtime.Func {
	return slices.Concat(
		accountFunctions(), archiveFunctions(), beaconFunctions(), cmdFunctions(), configFunctions(), cpFunctions(), environFunctions(),
		eventFunctions(), fileChangeFunctions(), fileEditFunctions(), fileQueryFunctions(), fileWriteFunctions(), grainsFunctions(),
		hashutilFunctions(), hostsFunctions(), httpFunctions(), iniFunctions(), masterStatusFunctions(), matchFunctions(), mergingFunctions(),
		mineFunctions(), networkFunctions(), pillarFunctions(), pkgFunctions(), publishFunctions(), pythonFunctions(), randomFunctions(), receiveFunctions(),
		saltutilFunctions(), scheduleFunctions(), serviceFunctions(), settingFunctions(), slsutilFunctions(), statusFunctions(),
		addressFunctions(), codeFunctions(), pushFunctions(), routeFunctions(), x509Functions(),
		sysFunctions(), logFunctions(), testFunctions(), toolFunctions(),
	)
}

// none is the arguments of a function that takes none.
type none struct{}

// machineFunction declares a function that needs nothing but the machine.
func machineFunction[A, R any](name, doc string, f func(system.Machine, context.Context, A) (R, error), traits ...fn.Trait) *runtime.Func {
	return fn.New(name, doc, func(ctx context.Context, env *runtime.Env, a A) (R, error) { return f(env.Machine(), ctx, a) }, traits...)
}
