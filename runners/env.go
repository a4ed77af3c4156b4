// Package runners holds the functions that run on the master: runners, and wheel functions.
package runners

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// Func is a runner or a wheel function.
type Func = fn.Func[*Env]

// Tables returns the built-in functions of each kind of job that runs on the master.
var Tables = sync.OnceValue(func() map[wire.Kind]fn.Table[*Env] {
	return map[wire.Kind]fn.Table[*Env]{
		wire.Runner: fn.NewTable(
			cacheRunners(), cloudRunners(), eventRunners(), jobsRunners(), localRunners(), manageRunners(), matchRunners(), pythonRunners(), reactorRunners(),
			pauseRunners(), saltRunners(), stateRunners(), steeringRunners(), runViewRunners(), testRunners(), treeRunners(), scheduleRunners(), thoriumRunners(), []*Func{sshRunner},
		),
		wire.Wheel: fn.NewTable(keyFunctions()),
	}
})

// Master is what functions can reach of the master.
type Master struct {
	Config *config.Master
	Store  *store.Store
	Jobs   *jobs.Service
	// Host runs execution functions on the master, as templates do.
	Host *runtime.Host
	Tree
	Reactions
	CloudServices
	ScheduleServices
	// RunPages is what a run's id follows in the address of its page in the console, or "".
	RunPages string
	// Fingerprint is what minions pin.
	Fingerprint string
	// ParseSaltKey returns the text under which a key of Salt's minion is stored. It is nil without salt_protocol.
	ParseSaltKey func(public string) (string, error)
	// Addresses returns the IP address from which each minion is connected.
	Addresses func() (map[wire.Caller]string, error)
	// Refreshed is told of each successful call of a function that is fn.Everywhere.
	Refreshed func(wire.Call) error
	// SendEvent checks an event and appends it to a frame, or commits it if tx is nil.
	SendEvent func(tx *store.Tx, user string, event wire.Event, cause record.Cause) error
	// Functions are the runners and wheel functions.
	Functions map[wire.Kind]fn.Table[*Env]
	// snapshots has the version of Host.Files that runs are rendered from.
	snapshots fileserver.Recent
}

// Env is what a function is given beside its arguments.
type Env struct {
	*Master
	JID, User string
	// Effect is the cause of the records that the function appends.
	Effect record.Cause
	// Job is the one with that id, or nil.
	Job *record.Job
	// Committed is a time after the job's commit, or zero. Files and pillar that were read since then are fresh enough for it.
	Committed time.Time
	// Tx is set while an fn.Atomic function runs inside the writer's loop.
	Tx *store.Tx
}

// ErrHandedOver is returned by a function whose job something else will answer.
var ErrHandedOver = errors.New("the job was handed over")

// Commit runs f in the writer's loop.
func (e *Env) Commit(f func(*store.Tx) error) error {
	if e.Tx != nil {
		return f(e.Tx)
	}
	return e.Store.Do(f)
}

// View runs f on the state.
func (e *Env) View(f func(*store.State)) error {
	if e.Tx != nil {
		f(e.Tx.State)
		return nil
	}
	return e.Store.View(f)
}

// Call calls a function by name, as part of the same job.
func (e *Env) Call(ctx context.Context, kind wire.Kind, name string, args fn.Args) (any, error) {
	f, err := e.Functions[kind].Find(name)
	if e.Tx == nil && e.MayBeCustom(kind, name) { // the writer's loop does not wait for Python
		f, err = e.find(ctx, kind, name)
	}
	if err != nil {
		return nil, err
	}
	result, err := f.Call(ctx, e, args)
	if err == nil && f.Is(fn.Everywhere) {
		err = e.Refreshed(wire.CallOf(name, args))
	}
	return result, err
}

// none is the arguments of a function that takes none.
type none struct{}
