package master

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// Of max_storage, the log and the checkpoint are each held to keptShare. New events are refused above fullShare,
	// which only what cannot expire can reach.
	keptShare = 0.4
	fullShare = 0.9
	// collectTime is how long a finished job is kept for its caller even when space is short.
	collectTime = 10 * time.Second
)

// retention holds what the master stores to its limits of age and size. One goroutine uses it.
type retention struct {
	*master
	// aged is when age was last applied, and expired the log's end and the cut-off after the last Expire.
	aged    time.Time
	expired struct {
		seq    uint64
		before int64
	}
}

func (r *retention) run() {
	var reported string
	r.every(time.Second, func() {
		err := errors.Join(r.byAge(), r.bySize())
		if err == nil {
			reported = ""
		} else if !wire.CutShort(err) && err.Error() != reported {
			reported = err.Error()
			r.options.Log.Error("cannot apply retention", "cause", err)
		}
	})
}

func (r *retention) byAge() (err error) {
	jobs, runs, events, pause := *r.fleet.KeepJobs, *r.fleet.KeepRuns, *r.fleet.KeepEvents, 5*time.Minute
	for _, keep := range []time.Duration{jobs, runs, events} {
		if keep > 0 {
			pause = min(pause, keep/4)
		}
	}
	if time.Since(r.aged) < pause || !r.tookOver.Load() { // the first record says whether there was an outage
		return nil
	}
	if r.aged = time.Now(); jobs > 0 || runs > 0 {
		err = r.expire(r.cutOff(jobs), r.cutOff(runs))
	}
	if err != nil || events == 0 {
		return err
	}
	before, err := r.unreadSince(r.cutOff(events))
	if err == nil {
		_, err = r.Store.Trim(r.ctx, before, 0, r.shared())
	}
	return err
}

// cutOff returns the time before which what is kept for so long is too old. Nothing is if it is kept without a limit.
func (r *retention) cutOff(keep time.Duration) int64 {
	if keep == 0 {
		return 0
	}
	return r.Store.Cutoff(keep)
}

func (r *retention) expire(before, runsBefore int64) error {
	err := r.Store.Expire(before, runsBefore)
	r.expired.seq, r.expired.before = r.Store.Latest(), max(min(before, runsBefore), r.expired.before)
	return err
}

// trimTo cuts the log down to a size, whether or not it has been read, and returns its new size.
func (r *retention) trimTo(kept int64) (int64, error) {
	size, err := r.log.Size()
	if err != nil || size <= kept {
		return size, err
	}
	before, unknown := r.subscribers(r.ctx) // room is made even if that fails
	for trimmed := true; err == nil && trimmed && size > kept; {
		// Frames differ in size, so the log is cut in small steps.
		if trimmed, err = r.Store.Trim(r.ctx, 0, 1.0/32, r.shared()); err == nil {
			size, err = r.log.Size()
		}
	}
	return size, errors.Join(err, cmp.Or(unknown, r.reportLosses(before)))
}

func (r *retention) bySize() error {
	limit := float64(r.fleet.MaxStorage)
	kept := int64(keptShare * limit)
	logSize, err := r.trimTo(kept)
	if err != nil {
		return err
	}
	// The size shows what an Expire freed only after the next checkpoint.
	settled := r.Store.Saved().Seq >= r.expired.seq
	size, err := r.Store.Size()
	if err != nil {
		return err
	}
	var full error
	if d := diskOf(r.Config.DataDir); d.low() {
		full = fmt.Errorf("the master takes no new events: the disk of %s has less than %d MiB free", r.Config.DataDir, d.reserve()>>20)
		r.handOver()
	} else if float64(logSize+size) > fullShare*limit {
		full = fmt.Errorf("the master takes no new events: unfinished work nearly fills max_storage (%d MiB)", r.fleet.MaxStorage>>20)
	}
	if was := r.Store.Full(); full != nil && was == nil {
		r.options.Log.Error(full.Error())
	} else if full == nil && was != nil {
		r.options.Log.Warn("the master takes new events again")
	}
	if r.Store.SetFull(full); size <= kept || !settled {
		return nil
	}
	return r.expireOldest(1 - 0.9*float64(kept)/float64(size))
}

// handOver has another member elected, if one has room on its disk.
func (r *retention) handOver() {
	for _, report := range r.bus.Reports() {
		if !report.LowDisk && report.Seq >= r.Store.Saved().Seq {
			_ = r.bus.StepDown() // the next turn tries again
			return
		}
	}
}

// expireOldest forgets a share of the time for which finished work is kept.
func (r *retention) expireOldest(share float64) error {
	from := r.expired.before
	err := r.Store.View(func(s *store.State) {
		for _, oldest := range s.EndedJobs.Scan("", false) {
			from = max(from, oldest.Time)
			break
		}
	})
	if until := r.Store.Now() - collectTime.Microseconds(); err == nil && from < until {
		before := min(until, from+max(int64(share*float64(until-from)), time.Second.Microseconds()))
		err = r.expire(before, before)
	}
	return err
}
