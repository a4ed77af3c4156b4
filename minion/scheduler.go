package minion

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
)

// placesTable holds the place of each scheduled job, by its name.
const placesTable = "schedule"

// clockCheck is the longest that a job waits without reading the wall clock, which may be set or may jump at a resume.
const clockCheck = time.Minute

// storedPlace is a place, and the boot for which its offset is valid.
type storedPlace struct {
	schedule.Place
	Boot string `cbor:"20,keyasint,omitempty"`
}

// scheduler starts a minion's scheduled jobs. Each job has a timer, so an empty schedule costs nothing.
type scheduler struct {
	ctx context.Context
	db  *outbox.DB
	log *slog.Logger
	// run returns when the job has ended.
	run func(wire.Job)

	mu      sync.Mutex
	places  map[string]schedule.Place
	timers  map[string]*time.Timer
	jobs    map[string]*schedule.Job
	running map[string]int
	// offset is how far the wall clock was last seen to be ahead of the time since boot.
	offset int64
}

func newScheduler(ctx context.Context, db *outbox.DB, log *slog.Logger, run func(wire.Job)) (*scheduler, error) {
	s := &scheduler{ctx: ctx, db: db, log: log, run: run, places: map[string]schedule.Place{}, running: map[string]int{}}
	s.readClock()
	return s, db.View(func(tx *boltfile.Tx) error {
		for key, data := range tx.Table(placesTable).From(nil) {
			var stored storedPlace
			if err := wire.Decoding.Unmarshal(data, &stored); err != nil {
				return err
			}
			if stored.Boot == "" || stored.Boot != clock.Boot() { // only the wall clock says how much time has passed
				stored.Offset = s.offset
			}
			s.places[string(key[1:])] = stored.Place
		}
		return nil
	})
}

// readClock returns the wall clock's time, and brings the offset up to date.
func (s *scheduler) readClock() time.Time {
	for {
		now, known := clock.Now(), s.offset
		s.offset = clock.Steady(0).Offset(known)
		if s.offset == known {
			return now
		}
	}
}

// placeKey is not empty even for an empty name, which the database would refuse.
func placeKey(name string) []byte { return []byte("/" + name) }

// apply puts a schedule in force. Unless it is complete, the places of other jobs are kept: the pillar is yet to come.
func (s *scheduler) apply(jobs []*schedule.Job, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, timer := range s.timers {
		timer.Stop()
	}
	before, now := s.jobs, s.readClock()
	s.jobs, s.timers = map[string]*schedule.Job{}, map[string]*time.Timer{}
	for _, job := range jobs {
		if !job.Enabled || len(job.Name) >= boltfile.MaxKeySize {
			continue
		}
		starting := before[job.Name] == nil
		for i := 0; starting && i < len(job.Warnings); i++ {
			s.log.Warn("a key of a scheduled job has no effect", "job", job.Name, "cause", job.Warnings[i])
		}
		s.jobs[job.Name] = job
		s.move(job, job.Resume(job.Shift(s.places[job.Name], s.offset), starting, now, rand.Float64()), now)
	}
	for name := range s.places {
		if complete && s.jobs[name] == nil {
			delete(s.places, name)
			s.db.Later(func(tx *boltfile.Tx) error { return tx.Table(placesTable).Delete(placeKey(name)) })
		}
	}
}

// move gives a job a place, and waits for it. The database keeps its writes in order, so a turn is stored as taken before
// its job is.
func (s *scheduler) move(job *schedule.Job, place schedule.Place, now time.Time) {
	if s.places[job.Name] != place {
		s.places[job.Name] = place
		s.db.Later(func(tx *boltfile.Tx) error {
			data, err := wire.Encoding.Marshal(storedPlace{place, clock.Boot()})
			if err != nil {
				return err
			}
			return tx.Table(placesTable).Put(placeKey(job.Name), data)
		})
	}
	wait := clockCheck // a job with no turn left gets one again if the clock is set back
	if place.At != 0 {
		wait = min(wait, time.UnixMicro(place.At).Sub(now))
	}
	s.timers[job.Name] = time.AfterFunc(wait, func() {
		_ = panics.Contain(func() { s.wake(job) })
	})
}

func (s *scheduler) wake(job *schedule.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs[job.Name] != job || s.ctx.Err() != nil {
		return
	}
	now, run := s.readClock(), false
	place := job.Resume(job.Shift(s.places[job.Name], s.offset), false, now, rand.Float64())
	if place.At != 0 && place.At <= now.UnixMicro() {
		place, run = job.Advance(place, now, rand.Float64())
	}
	s.move(job, place, now)
	if run {
		if err := s.start(job); err != nil {
			s.log.Info("a scheduled job misses a turn", "cause", err)
		}
	}
}

func (s *scheduler) startNow(job *schedule.Job) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.start(job)
}

func (s *scheduler) start(job *schedule.Job) error {
	if s.running[job.Name] >= job.MaxRunning {
		return fmt.Errorf("the job %q is still running, and its maxrunning is %d", job.Name, job.MaxRunning)
	}
	s.running[job.Name]++
	go func() {
		s.run(wire.Job{JID: ownJID(), Call: job.Call(), User: wire.ScheduleUser, Options: job.Options(), Own: &wire.Own{Unreported: !job.ReturnJob}})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running[job.Name]--
		if s.running[job.Name] == 0 {
			delete(s.running, job.Name)
		}
	}()
	return nil
}

func (s *scheduler) next(name string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if job := s.jobs[name]; job != nil && s.places[name].At != 0 {
		s.readClock()
		return time.UnixMicro(job.Shift(s.places[name], s.offset).At)
	}
	return time.Time{}
}
