package master

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
)

// FleetOptions are the master's options for keys, presence, limits and retention.
type FleetOptions struct {
	AutosignFile   string        `arg:"autosign_file" doc:"File of ids, globs and regular expressions whose keys are accepted."`
	AutorejectFile string        `arg:"autoreject_file" doc:"The same for keys that are rejected. It comes before auto_accept."`
	MaxPendingKeys int           `arg:"max_pending_keys" default:"10000" doc:"The most keys that may be pending or rejected."`
	AllowKeyRevoke bool          `arg:"allow_minion_key_revoke" default:"True" doc:"Let a minion have its own key deleted, with saltutil.revoke_auth."`
	PresenceEvents bool          `arg:"presence_events" default:"False" doc:"Send salt/presence/present and salt/presence/change."`
	LoopInterval   time.Duration `arg:"loop_interval" default:"60" doc:"Time between presence events."`
	EventRate      int           `arg:"minion_event_rate" default:"20000" doc:"Events a second beyond which a minion is slowed; 0 for no limit."`

	KeepHours  *float64       `arg:"keep_jobs" doc:"keep_jobs_seconds in hours, if that is not set."`
	KeepJobs   *time.Duration `arg:"keep_jobs_seconds" doc:"How long ended jobs are kept: 7 days by default, 0 for as long as they fit."`
	KeepRuns   *time.Duration `arg:"keep_runs_seconds" doc:"How long ended orchestrations are kept, with their jobs: as long as jobs if that is set, else 30 days; 0 for as long as they fit."`
	KeepEvents *time.Duration `arg:"keep_events_seconds" doc:"How long events that every named subscriber has read are kept: as long as jobs by default, 0 for as long as they fit."`
	MaxStorage ByteSize       `arg:"max_storage" default:"8GiB" doc:"Disk space for the log and the job cache together."`
}

// ByteSize is a number of bytes, which may be written with a unit.
type ByteSize int64

// SetArg reads a size such as 500M or 2GiB. Units are powers of 1024.
func (b *ByteSize) SetArg(e value.Entry) error {
	text, unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(value.Str(e.Value)), "B"), "I"), 1.0
	for i, suffix := range []string{"K", "M", "G", "T"} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			text, unit = number, float64(int64(1)<<(10*(i+1)))
			break
		}
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if size := number * unit; err != nil || !(size >= 16<<20 && size < 1<<60) {
		return errors.New("want a size of at least 16MiB, such as 500MiB or 8GiB")
	}
	*b = ByteSize(number * unit)
	return nil
}

func loadFleetOptions(files *config.Files) (FleetOptions, error) {
	o, err := config.Section[FleetOptions](files)
	switch {
	case err != nil:
		return o, err
	case o.MaxPendingKeys < 1:
		return o, files.Errorf("max_pending_keys", "max_pending_keys is %d, want at least 1", o.MaxPendingKeys)
	case o.EventRate < 0:
		return o, files.Errorf("minion_event_rate", "minion_event_rate is %d, want 0 or more", o.EventRate)
	case o.LoopInterval == 0:
		return o, files.Errorf("loop_interval", "loop_interval is 0, want more")
	case o.KeepHours != nil && !(*o.KeepHours >= 0 && *o.KeepHours < 1e6):
		return o, files.Errorf("keep_jobs", "keep_jobs is %v, want hours, or 0 for no limit", *o.KeepHours)
	}
	if o.KeepJobs == nil && o.KeepHours != nil {
		o.KeepJobs = new(time.Duration(*o.KeepHours * float64(time.Hour)))
	}
	const day = 24 * time.Hour
	o.KeepRuns = cmp.Or(o.KeepRuns, o.KeepJobs, new(30*day))
	o.KeepJobs = cmp.Or(o.KeepJobs, new(7*day))
	o.KeepEvents = cmp.Or(o.KeepEvents, o.KeepJobs)
	return o, nil
}
