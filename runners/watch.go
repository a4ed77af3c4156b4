package runners

import (
	"context"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/reactor/thorium"
)

// WatchServices is what the watch runners reach of the master.
type WatchServices struct {
	Schedule []*schedule.Job
}

var watchRunners = []*Func{
	fn.New("schedule.list", "List the master's scheduled jobs, each with its next run.", masterSchedule, fn.ReadOnly, fn.Atomic),
	fn.New("thorium.show", "Return Thorium's registers.", thoriumShow, fn.ReadOnly, fn.Atomic),
	fn.New("thorium.clear", "Empty one of Thorium's registers, or all.", thoriumClear, fn.Atomic),
}

func masterSchedule(_ context.Context, env *Env, _ none) (*value.Dict, error) {
	listed := value.NewDict()
	return listed, env.View(func(state *store.State) {
		for _, job := range env.Schedule {
			entry := env.Config.Opts.Dict("schedule").Dict(job.Name).DeepCopy()
			entry.Update(value.NewDict("enabled", job.Enabled, "next_fire_time", nil))
			if place := state.Places.Get(job.Name); place != nil && place.At != 0 {
				entry.Set("next_fire_time", time.UnixMicro(place.At).Format("2006-01-02T15:04:05"))
			}
			listed.Set(job.Name, entry)
		}
	})
}

func thoriumShow(_ context.Context, env *Env, _ none) (registers *value.Dict, err error) {
	err = env.View(func(state *store.State) { registers = thorium.Registers(state) })
	return registers, err
}

type thoriumClearArgs struct {
	Name string `arg:"name" doc:"The register. Without it, all are emptied."`
}

func thoriumClear(_ context.Context, env *Env, a thoriumClearArgs) (cleared []string, err error) {
	err = env.Commit(func(tx *store.Tx) error {
		var keys []string
		for name := range thorium.Registers(tx.State).All() {
			if name := value.Str(name); a.Name == "" || a.Name == name {
				cleared, keys = append(cleared, name), append(keys, thorium.Key(name))
			}
		}
		if keys == nil && a.Name != "" {
			return fmt.Errorf("there is no register %q", a.Name)
		}
		tx.Append(env.Effect, &record.ThoriumClear{Keys: keys})
		return nil
	})
	return cleared, err
}
