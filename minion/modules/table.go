package modules

import "slices"

// Builtin returns every function of this package.
func Builtin() []*Func {
	return slices.Concat(
		testFunctions, cmdFunctions, eventFunctions, grainsFunctions, networkFunctions,
		templateFunctions, fileFunctions, systemFunctions, pillarFunctions, saltutilFunctions,
		watchFunctions, pythonFunctions,
	)
}

// none is the arguments of a function that takes none.
type none struct{}
