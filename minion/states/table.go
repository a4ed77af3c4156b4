package states

import (
	"sync"

	"github.com/natronhq/natron/internal/fn"
)

// Builtin returns every state function of this package.
var Builtin = sync.OnceValue(func() fn.Table[*Env] {
	return fn.NewTable(
		accountStates(), archiveStates(), cloudStates(), cmdStates(), cronStates(), eventStates(), fileEditStates(), gitStates(), grainsStates(),
		hostStates(), httpStates(), iniStates(), modWatchStates(), moduleStates(), mountStates(), pipStates(), pkgStates(), pkgrepoStates(), serviceStates(),
		settingStates(), sshKeyStates(), testStates(), scheduleAndBeaconStates(), wholeFileStates(), x509States(),
	)
})
