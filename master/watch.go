package master

import (
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/reactor/thorium"
)

func (m *master) wireWatch() error {
	written := m.Config.Opts.Get("schedule")
	if value.Truth(written) && m.Config.Opts.Dict("schedule") == nil {
		return m.Config.Errorf("schedule", "schedule is a %s, want a map by name", value.TypeName(written))
	}
	jobs, faults := schedule.Read(m.Config.Opts.Dict("schedule"), m.Host.Whens(nil))
	if faults != nil {
		return m.Config.Errorf("schedule", "%w", errors.Join(faults...))
	}
	m.scheduleTimers = map[string]*time.Timer{}
	m.Schedule, m.observers = jobs, append(m.observers, m.observeSchedule)
	return m.wireThorium()
}

func (m *master) observeSchedule(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		m.resumeSchedule(tx)
	case *record.ClockStep:
		for _, timer := range m.scheduleTimers {
			timer.Reset(0)
		}
	case *record.Return:
		if body.Where != wire.Runner || body.User != wire.ScheduleUser {
			return
		}
		if job := tx.Job(body.Return.JID); job != nil && job.Record.Spec.Options.Has("ret") {
			ended := wire.Job{JID: body.Return.JID, Call: body.Call, User: body.User, Options: job.Record.Spec.Options}
			tx.After(func() { go m.deliverScheduled(ended, &body.Return) })
		}
	}
}

func (m *master) deliverScheduled(job wire.Job, ret *wire.Return) {
	outcome := fn.Outcome{Result: ret.Value.V, Code: ret.Code, Raised: ret.Raised}
	if err := m.Host.Env(job.JID, job.User).DeliverReturn(m.ctx, job, outcome); err != nil {
		m.options.Log.Error("a returner failed", "jid", job.JID, "cause", err)
	}
}

func (m *master) resumeSchedule(tx *store.Tx) {
	for _, name := range tx.Places.Keys() {
		if !slices.ContainsFunc(m.Schedule, func(job *schedule.Job) bool { return job.Name == name && job.Enabled }) {
			tx.Append(record.Cause{}, &record.ScheduleTurn{Name: name})
		}
	}
	for _, job := range m.Schedule {
		for _, warning := range job.Warnings {
			m.options.Log.Warn("a key of a scheduled job has no effect", "job", job.Name, "cause", warning)
		}
		if job.Enabled {
			m.takeTurn(tx, job, true)
		}
	}
}

// takeTurn starts a job if its turn has come, in one frame with its next place, and then waits for that or for
// a step of the clock. It looks again each minute, since timers stand still while a machine is suspended.
func (m *master) takeTurn(tx *store.Tx, job *schedule.Job, starting bool) {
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
		turn := tx.Append(record.Cause{}, &record.ScheduleTurn{Name: job.Name, Place: &place})
		if run && runningOf(tx, job.Name) < job.MaxRunning {
			spec := wire.Spec{Kind: wire.Runner, Call: job.Call(), User: wire.ScheduleUser, Options: job.Options()}
			if _, err := m.Jobs.Start(tx, spec, turn.Effect(), record.Owner{}); err != nil {
				m.options.Log.Error("a scheduled job cannot start", "job", job.Name, "cause", err)
			}
		}
	}
	wait := time.Minute.Microseconds()
	if place.At != 0 {
		wait = min(wait, place.At-tx.Wall())
	}
	if timer := m.scheduleTimers[job.Name]; timer != nil {
		timer.Stop()
	}
	if m.ctx.Err() == nil {
		m.scheduleTimers[job.Name] = m.Store.At(tx.Now+wait, func(tx *store.Tx) { m.takeTurn(tx, job, false) })
	}
}

func runningOf(tx *store.Tx, name string) (count int) {
	for _, job := range tx.Jobs.All() {
		if spec := &job.Record.Spec; spec.User == wire.ScheduleUser && spec.Options.Str("schedule") == name {
			count++
		}
	}
	return count
}

func (m *master) wireThorium() error {
	engines, err := minion.ReadEngines(m.Config.Files)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(engines, func(e minion.Engine) bool { return e.Module == "thorium" }) {
		m.Store.Go(thorium.Retire)
		return nil
	}
	options, err := config.Section[thorium.Options](m.Config.Files)
	if err != nil {
		return err
	}
	engine := &thorium.Engine{
		Options: options, Store: m.Store, Jobs: m.dispatcher(), Log: m.options.Log,
		Saves: filepath.Join(m.Config.RootDir, options.CacheDir, "thorium", "saves"),
		Self:  target.Minion{ID: m.Config.ID, Grains: m.Host.Grains.Get()},
		Renderer: func(ctx context.Context) *render.Renderer {
			env := m.Host.Env("", thorium.User)
			env.Files = fileserver.Roots(options.Roots)
			return env.Renderer(ctx)
		},
	}
	if safefile.Below(options.CacheDir, m.Config.RootDir) {
		engine.Saves = filepath.Join(options.CacheDir, "thorium", "saves")
	}
	m.Store.Go(func(tx *store.Tx) { engine.Begin(m.ctx, tx) })
	return nil
}
