package states

import (
	"github.com/natronhq/natron/internal/fn"
)

// Builtin holds every state function of this package.
var Builtin = fn.NewTable(logicStates, cmdStates, fileStates, systemStates, cloudStates, watchStates)
