package states

import (
	"github.com/natronhq/natron/internal/fn"
)

// Builtin holds every state function of this package.
var Builtin = fn.NewTable(
	accountStates, archiveStates, cloudStates, cmdStates, cronStates, eventStates, fileEditStates, gitStates, grainsStates,
	hostStates, httpStates, iniStates, modWatchStates, moduleStates, mountStates, pipStates, pkgStates, pkgrepoStates, serviceStates,
	settingStates, sshKeyStates, testStates, scheduleAndBeaconStates, wholeFileStates, x509States,
)
