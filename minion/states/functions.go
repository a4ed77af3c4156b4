package states

import "github.com/natronhq/natron/minion/modules"

// Functions returns the execution functions that run states.
func Functions() []*modules.Func { return nil }
