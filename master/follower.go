package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/backup"
)

// stuckTimeout is how long a follower tries to read one position before it takes a checkpoint in its place.
const stuckTimeout = 15 * time.Second

// followLeader folds what others write. It returns the context of this member's leadership once it is elected and has folded all, or else
// the store that another's checkpoint has given it.
func (t *term) followLeader() (leaderCtx context.Context, next *store.Store, err error) {
	unsubscribe, err := t.busLog.NotifyCommits()
	if err != nil {
		return nil, nil, err
	}
	defer unsubscribe()
	var reported string
	for at, since := t.store.Folded().Log, time.Now(); ; {
		changed := t.busLog.Changed()
		first, last, known := t.busLog.Committed()
		if now := t.store.Folded().Log; now != at || now >= last || !known {
			at, since = now, time.Now()
		}
		var failure error
		if known && first > at+1 || time.Since(since) > stuckTimeout {
			_ = t.bus.StepDown() // it fails unless this member is elected
			if next, failure = t.fetchCheckpoint(max(first-1, at+1)); failure == nil {
				return nil, next, nil
			}
		}
		if first <= at+1 {
			leaderCtx, err = t.foldUpTo(last, known)
			switch {
			case leaderCtx != nil:
				t.followLeaderClock()
				return leaderCtx, nil, nil
			case errors.Is(err, bus.ErrUnavailable):
			case errors.Is(err, store.ErrShortLog): // this member's replica is not fit to lead, and another's may be
				failure = err
				_ = t.bus.StepDown() // it fails unless this member is elected
			case err != nil:
				return nil, nil, err
			}
		}
		if lacksSpace(failure) {
			return nil, nil, failure
		} else if failure != nil && failure.Error() != reported && t.ctx.Err() == nil {
			reported = failure.Error()
			t.log.Error("this member cannot catch up", "cause", failure)
		}
		select {
		case <-changed:
		case <-t.ctx.Done():
			return nil, nil, t.store.Save()
		}
	}
}

// foldUpTo folds the log up to a position, and to its end if this member is elected. It then returns the context of its leadership.
func (t *term) foldUpTo(last uint64, known bool) (context.Context, error) {
	if !known {
		// A leader that lost its majority in a commit is back at its checkpoint, and a backup needs all that it acknowledged.
		return nil, t.store.CatchUp(t.ctx, t.busLog.Held(t.ctx, t.store.Folded().Log), t.observeAsFollower)
	}
	if err := t.store.CatchUp(t.ctx, last, t.observeAsFollower); err != nil {
		return nil, err
	}
	// The fold can be level long before the replica is, and until then this member is no copy of the log.
	t.goal = cmp.Or(t.goal, last)
	if t.bus.Role() == bus.Behind && t.busLog.Holds(t.goal) {
		t.bus.Advance(bus.Following)
		t.ready()
		t.services.refresh.Start()
	}
	leaderCtx := t.bus.LeaderContext()
	if leaderCtx == nil || !t.busLog.Holds(0) {
		return nil, nil
	}
	if err := t.store.Replay(t.ctx, t.observeAsFollower); err != nil {
		return nil, err
	}
	return leaderCtx, nil
}

// observeAsFollower is what a follower does on its own machine about a record.
func (t *term) observeAsFollower(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Key:
		t.services.Keys.Disconnect(body)
	case *record.Listener, *record.Restored:
		_ = t.store.View(t.services.listeners.Set) // it fails only once the term is over
	case *record.Refresh:
		t.services.refresh.Start()
	default:
		t.services.jobs.Notice(r)
	}
}

// fetchCheckpoint takes the furthest checkpoint of the other members, if that has reached a position.
func (t *term) fetchCheckpoint(least uint64) (*store.Store, error) {
	var source string
	furthest := least - 1
	for member, report := range t.bus.Reports() {
		if report.Saved > furthest && member != t.cluster.Self {
			source, furthest = member, report.Saved
		}
	}
	if source == "" {
		return nil, errors.New("the log no longer continues its checkpoint, and no member that it can reach has a later one")
	}
	t.log.Warn("this member is behind the log, and takes another's checkpoint", "from", source)
	next, err := t.store.Adopt(backup.Receive(wire.Piece{}, func(piece wire.Piece) ([]byte, error) {
		return bus.Ask(t.ctx, t.bus, source, wire.Checkpoint, piece)
	}))
	if err != nil {
		return nil, fmt.Errorf("cannot take the checkpoint of %s: %w", source, err)
	}
	return next, nil
}
