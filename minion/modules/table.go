package modules

import "slices"

// Builtin returns every function of this package.
func Builtin() []*Func {
	return slices.Concat(
		accountFunctions, archiveFunctions, beaconFunctions, cmdFunctions, configFunctions, cpFunctions, environFunctions,
		eventFunctions, fileChangeFunctions, fileEditFunctions, fileQueryFunctions, fileWriteFunctions, grainsFunctions,
		hashutilFunctions, hostsFunctions, httpFunctions, iniFunctions, masterStatusFunctions, matchFunctions, mergingFunctions,
		mineFunctions, networkFunctions, pillarFunctions, pkgFunctions, pythonFunctions, randomFunctions, receiveFunctions,
		saltutilFunctions, scheduleFunctions, serviceFunctions, settingFunctions, slsutilFunctions, statusFunctions,
		sysFunctions, templateFunctions, testFunctions, toolFunctions,
	)
}

// none is the arguments of a function that takes none.
type none struct{}
