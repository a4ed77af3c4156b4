package states

import "slices"

// logicStates are the states that work through execution functions, or on nothing at all.
var logicStates = slices.Concat(testStates, moduleStates, eventStates, grainsStates)
