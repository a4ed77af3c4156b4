package localjobs

import (
	"maps"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/runners"
)

// AddMasterFunctions gives a host the execution functions that exist only on the master.
func AddMasterFunctions(host *runtime.Host) {
	host.Functions = maps.Clone(host.Functions)
	maps.Copy(host.Functions, fn.NewTable(runners.MasterFunctions()))
}
