package modules

import (
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/minion/runtime"
)

// These have moved.
type (
	Env           = runtime.Env
	Func          = runtime.Func
	HeldPillar    = runtime.HeldPillar
	Host          = runtime.Host
	Jobs          = runtime.Jobs
	MineQuery     = runtime.MineQuery
	PillarOptions = runtime.PillarOptions
	PillarOrder   = runtime.PillarOrder
	PillarRequest = runtime.PillarRequest
	RemoteMine    = runtime.RemoteMine
	Secrets       = runtime.Secrets
	EntrySet      = runtime.EntrySet
)

// These have moved.
var (
	ErrKilled         = runtime.ErrKilled
	ErrNoDaemon       = runtime.ErrNoDaemon
	PillarFrom        = runtime.PillarFrom
	SettingParams     = runtime.SettingParams
	SharedTreeOptions = runtime.SharedTreeOptions
	WithSecretsOf     = runtime.WithSecretsOf
	OpenEntrySet      = runtime.OpenEntrySet
	Sleep             = clock.Sleep
)

// These have moved.
const (
	MineGetMethod     = runtime.MineGetMethod
	MinePutMethod     = runtime.MinePutMethod
	PillarMethod      = runtime.PillarMethod
	TreeOptionsMethod = runtime.TreeOptionsMethod
)
