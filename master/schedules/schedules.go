// Package schedules runs the master's scheduled jobs.
package schedules

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// Read returns the jobs of the option schedule.
func Read(cfg *config.Master, host *runtime.Host) ([]*schedule.Job, error) {
	written := cfg.Opts.Get("schedule")
	if value.Truth(written) && cfg.Opts.Dict("schedule") == nil {
		return nil, cfg.Errorf("schedule", "schedule is a %s, want a map by name", value.TypeName(written))
	}
	scheduled, errs := schedule.Read(cfg.Opts.Dict("schedule"), host.Whens(nil))
	if errs != nil {
		return nil, cfg.Errorf("schedule", "%w", errors.Join(errs...))
	}
	return scheduled, nil
}

// Service starts scheduled jobs when they are due.
type Service struct {
	scheduled []*schedule.Job
	store     *store.Store
	jobs      *jobs.Service
	host      *runtime.Host
	tasks     *tasks.Group
	log       *slog.Logger
	// timers holds the timer of each scheduled job. It belongs to the writer's loop.
	timers map[string]*time.Timer
}

// New returns the service for one term.
func New(
	scheduled []*schedule.Job, st *store.Store, jobService *jobs.Service, host *runtime.Host, group *tasks.Group, log *slog.Logger,
) *Service {
	return &Service{scheduled: scheduled, store: st, jobs: jobService, host: host, tasks: group, log: log, timers: map[string]*time.Timer{}}
}

// Observe sets the timers for a new leader and after a step of the clock, and passes the jobs' returns to their returners.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		s.resume(tx)
	case *record.PauseEnd:
		s.startHeld(tx)
	case *record.ClockStep:
		for _, timer := range s.timers {
			timer.Reset(0)
		}
	case *record.Return:
		if body.Where != wire.Runner || body.User != wire.ScheduleUser {
			return
		}
		if job := tx.Job(body.Return.JID); job != nil && job.Record.Spec.Options.Has("ret") {
			ended := wire.Job{JID: body.Return.JID, Call: body.Call, User: body.User, Options: job.Record.Spec.Options}
			tx.After(func() { s.tasks.Go("returner", func() { s.deliverReturn(ended, &body.Return) }) })
		}
	}
}

func (s *Service) deliverReturn(job wire.Job, ret *wire.Return) {
	outcome := fn.Outcome{Result: ret.Value.V, Code: ret.Code, Raised: ret.Raised}
	if err := s.host.Env(job.JID, job.User).DeliverReturn(s.tasks.Context(), job, outcome); err != nil {
		s.log.Error("a returner failed", "jid", job.JID, "cause", err)
	}
}

func (s *Service) resume(tx *store.Tx) {
	for _, name := range tx.Places.Keys() {
		if !slices.ContainsFunc(s.scheduled, func(job *schedule.Job) bool { return job.Name == name && job.Enabled }) {
			tx.Append(record.Cause{}, &record.ScheduleTurn{Name: name})
		}
	}
	for _, job := range s.scheduled {
		for _, warning := range job.Warnings {
			s.log.Warn("a key of a scheduled job has no effect", "job", job.Name, "cause", warning)
		}
		if job.Enabled {
			s.runIfDue(tx, job, true)
		}
	}
}

// runIfDue starts a job if it is due, in one frame with its next time, and then waits for that or for
// a step of the clock. It looks again each minute, since timers stand still while a machine is suspended.
func (s *Service) runIfDue(tx *store.Tx, job *schedule.Job, starting bool) {
	var kept schedule.Place
	if stored := tx.Places.Get(job.Name); stored != nil {
		kept = *stored
	}
	now, run := time.UnixMicro(tx.Wall()), false
	place := job.Resume(job.Shift(kept, tx.Clock.Offset()), starting, now, rand.Float64())
	if !starting && place.At != 0 && place.At <= tx.Wall() { // a new leader first deals with the jobs that the last one left
		place, run = job.Advance(place, now, rand.Float64())
	}
	if place != kept {
		s.takeTurn(tx, job, &place, run)
	}
	wait := time.Minute.Microseconds()
	if place.At != 0 {
		wait = min(wait, place.At-tx.Wall())
	}
	if timer := s.timers[job.Name]; timer != nil {
		timer.Stop()
	}
	if s.tasks.Context().Err() == nil {
		s.timers[job.Name] = s.store.At(tx.Now+wait, func(tx *store.Tx) { s.runIfDue(tx, job, false) })
	}
}

// takeTurn moves a job to a place, and starts it if it is due or has been held. During a pause it is held, however often it
// comes due.
func (s *Service) takeTurn(tx *store.Tx, job *schedule.Job, place *schedule.Place, due bool) {
	due = due || tx.HeldSchedules.Get(job.Name) != nil
	paused := tx.MasterPause() != nil
	turn := tx.Append(record.Cause{}, &record.ScheduleTurn{Name: job.Name, Place: place, Held: due && paused})
	if !due || paused || countRunning(tx, job.Name) >= job.MaxRunning {
		return
	}
	spec := wire.Spec{Kind: wire.Runner, Call: job.Call(), User: wire.ScheduleUser, Options: job.Options()}
	if _, err := s.jobs.Start(tx, spec, turn.Effect(), record.Owner{}); err != nil {
		s.log.Error("a scheduled job cannot start", "job", job.Name, "cause", err)
	}
}

// startHeld starts the jobs that came due during a pause, if that has ended.
func (s *Service) startHeld(tx *store.Tx) {
	for _, job := range s.scheduled {
		if tx.MasterPause() == nil && tx.HeldSchedules.Get(job.Name) != nil {
			s.takeTurn(tx, job, tx.Places.Get(job.Name), true)
		}
	}
}

func countRunning(tx *store.Tx, name string) (count int) {
	for _, job := range tx.Jobs.All() {
		if spec := &job.Record.Spec; spec.User == wire.ScheduleUser && spec.Options.Str("schedule") == name {
			count++
		}
	}
	return count
}
