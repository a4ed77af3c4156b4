package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/internal/wire"
)

// Services is implemented by the Host.Jobs of a minion's daemon, which runs beacons, the schedule and the local bus.
type Services interface {
	// EntrySet returns the entries of an option, and the pillar that is in force beside it.
	EntrySet(option string) (*EntrySet, *value.Dict)
	// ReloadEntries makes a change of an entry set take effect.
	ReloadEntries()
	// RunScheduled starts a job out of its turn.
	RunScheduled(job *schedule.Job) error
	// NextRun returns the zero time for a job that has none.
	NextRun(name string) time.Time
	// FireLocal puts an event on the local bus, as an effect of a job.
	FireLocal(jid, tag string, data any) error
	// ReadLocal waits for the local events after a position, each a map of tag and data, and returns the new position.
	// A negative one stands for the end, and does not wait.
	ReadLocal(ctx context.Context, after int64) (events []any, last int64)
}

// ErrNoDaemon means that no minion is running.
var ErrNoDaemon = errors.New("no minion is running on this machine")

// Jobs are the jobs that a minion's daemon is running.
type Jobs interface {
	// Running returns them in the order of their ids.
	Running() []wire.Job
	// Kill ends one, and reports whether it was running.
	Kill(jid string) bool
}

// ErrKilled is the cause with which Jobs.Kill ends a job.
var ErrKilled = errors.New("the job was killed")
