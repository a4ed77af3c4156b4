package runners

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/schedule"
)

// ScheduleServices is what the schedule runners reach of the master.
type ScheduleServices struct {
	Schedule []*schedule.Job
}

func scheduleRunners() []*Func {
	return []*Func{
		fn.New("schedule.list", "List the master's scheduled jobs, each with its next run.", masterSchedule, fn.ReadOnly, fn.Atomic),
	}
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
