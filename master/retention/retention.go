// Package retention keeps what the master stores within its limits of age and size.
package retention

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/disk"
	"github.com/natronhq/natron/master/events"
)

const (
	// Of max_storage, the log and the checkpoint are each held to keptShare. New events are refused above fullShare,
	// which only what cannot expire can reach.
	keptShare = 0.4
	fullShare = 0.9
	// collectTime is how long a finished job is kept for its caller even when space is short.
	collectTime = 10 * time.Second
)

// Options are the limits. A time of 0 keeps for as long as there is room.
type Options struct {
	KeepJobs, KeepRuns, KeepEvents time.Duration
	MaxStorage                     int64
	DataDir                        string
}

// Leader is what retention needs of the master that it runs in.
type Leader interface {
	// TookOver reports whether the leader's first record is committed.
	TookOver() bool
	// LogSize returns the bytes that the log takes.
	LogSize() (int64, error)
	// TrimLimit returns the position past which the log must not be trimmed.
	TrimLimit() uint64
	// HandOver has another member elected, if one has room on its disk.
	HandOver()
}

// Service applies the limits. One goroutine uses it.
type Service struct {
	store         *store.Store
	options       Options
	leader        Leader
	cursors       *events.Service
	unreadRemoved *atomic.Uint64
	tasks         *tasks.Group
	log           *slog.Logger

	// aged is when age was last applied, and expired the log's end and the cut-off after the last Expire.
	aged    time.Time
	expired struct {
		seq    uint64
		before int64
	}
}

// New returns the service for one term. It adds to unreadRemoved the records that it takes from subscribers.
func New(
	st *store.Store, options Options, leader Leader, cursors *events.Service, unreadRemoved *atomic.Uint64, group *tasks.Group, log *slog.Logger,
) *Service {
	return &Service{store: st, options: options, leader: leader, cursors: cursors, unreadRemoved: unreadRemoved, tasks: group, log: log}
}

// Start applies the limits every second, until the term ends.
func (s *Service) Start() {
	var reported string
	s.tasks.Every("retention", time.Second, func() {
		err := errors.Join(s.byAge(), s.bySize())
		if err == nil {
			reported = ""
		} else if !wire.CutShort(err) && err.Error() != reported {
			reported = err.Error()
			s.log.Error("cannot apply retention", "cause", err)
		}
	})
}

func (s *Service) byAge() (err error) {
	jobs, runs, events, pause := s.options.KeepJobs, s.options.KeepRuns, s.options.KeepEvents, 5*time.Minute
	for _, keep := range []time.Duration{jobs, runs, events} {
		if keep > 0 {
			pause = min(pause, keep/4)
		}
	}
	if time.Since(s.aged) < pause || !s.leader.TookOver() { // the first record says whether there was an outage
		return nil
	}
	s.aged = time.Now()
	if jobs > 0 || runs > 0 {
		var logBegins int64
		if logBegins, err = s.store.Begins(s.tasks.Context()); err == nil {
			err = s.expire(s.cutoff(jobs), s.cutoff(runs), logBegins)
		}
	}
	if err != nil || events == 0 {
		return err
	}
	before, err := s.cursors.UnreadSince(s.tasks.Context(), s.cutoff(events))
	if err == nil {
		_, err = s.store.Trim(s.tasks.Context(), before, 0, s.leader.TrimLimit())
	}
	return err
}

// cutoff returns the time before which what is kept for so long is too old. Nothing is if it is kept without a limit.
func (s *Service) cutoff(keep time.Duration) int64 {
	if keep == 0 {
		return 0
	}
	return s.store.Cutoff(keep)
}

func (s *Service) expire(before, runsBefore, logBegins int64) error {
	err := s.store.Expire(record.Expire{Before: before, RunsBefore: &runsBefore, LogBegins: logBegins})
	s.expired.seq, s.expired.before = s.store.Latest(), max(min(before, runsBefore), s.expired.before)
	return err
}

// trimTo cuts the log down to a size, whether or not it has been read, and returns its new size.
func (s *Service) trimTo(kept int64) (int64, error) {
	size, err := s.leader.LogSize()
	if err != nil || size <= kept {
		return size, err
	}
	before, unknown := s.cursors.Subscribers(s.tasks.Context()) // room is made even if that fails
	for trimmed := true; err == nil && trimmed && size > kept; {
		// Frames differ in size, so the log is cut in small steps.
		if trimmed, err = s.store.Trim(s.tasks.Context(), 0, 1.0/32, s.leader.TrimLimit()); err == nil {
			size, err = s.leader.LogSize()
		}
	}
	return size, errors.Join(err, cmp.Or(unknown, s.reportLosses(before)))
}

func (s *Service) bySize() error {
	limit := float64(s.options.MaxStorage)
	kept := int64(keptShare * limit)
	logSize, err := s.trimTo(kept)
	if err != nil {
		return err
	}
	// The size shows what an Expire freed only after the next checkpoint.
	settled := s.store.Saved().Seq >= s.expired.seq
	size, err := s.store.Size()
	if err != nil {
		return err
	}
	var full error
	if d := disk.Of(s.options.DataDir); d.Low() {
		full = fmt.Errorf("the master takes no new events: the disk of %s has less than %d MiB free", s.options.DataDir, d.Reserve()>>20)
		s.leader.HandOver()
	} else if float64(logSize+size) > fullShare*limit {
		full = fmt.Errorf("the master takes no new events: unfinished work nearly fills max_storage (%d MiB)", s.options.MaxStorage>>20)
	}
	if was := s.store.Full(); full != nil && was == nil {
		s.log.Error(full.Error())
	} else if full == nil && was != nil {
		s.log.Warn("the master takes new events again")
	}
	s.store.SetFull(full)
	if size <= kept || !settled {
		return nil
	}
	return s.expireOldest(1 - 0.9*float64(kept)/float64(size))
}

// expireOldest forgets a share of the time for which finished work is kept.
func (s *Service) expireOldest(share float64) error {
	from := s.expired.before
	err := s.store.View(func(state *store.State) {
		for _, oldest := range state.EndedJobs.Scan("", false) {
			from = max(from, oldest.Time)
			break
		}
	})
	if until := s.store.Now() - collectTime.Microseconds(); err == nil && from < until {
		before := min(until, from+max(int64(share*float64(until-from)), time.Second.Microseconds()))
		err = s.expire(before, before, 0) // room comes before the jobs that events refer to
	}
	return err
}

// reportLosses announces the subscribers whose unread records the log has just lost. One that stays where it is is
// announced once, however much more it loses.
func (s *Service) reportLosses(before []wire.Subscriber) error {
	after, err := s.cursors.Subscribers(s.tasks.Context())
	if err != nil {
		return err
	}
	known := map[wire.Bookmark]uint64{}
	for _, sub := range before {
		known[sub.Bookmark] = sub.Lost
	}
	for _, sub := range after {
		earlier := known[sub.Bookmark]
		if sub.Lost <= earlier {
			continue
		}
		s.unreadRemoved.Add(sub.Lost - earlier)
		if earlier > 0 {
			continue
		}
		from, to := sub.After+1, sub.After+sub.Lost
		s.log.Error("max_storage has removed records that a subscriber has not read", "name", sub.Name, "from", from, "to", to)
		event := &record.Event{Name: "natron/retention/lost", Fields: value.NewDict("name", sub.Name, "from", from, "to", to)}
		s.store.Go(func(tx *store.Tx) { tx.Append(record.Cause{}, event) })
	}
	return nil
}
