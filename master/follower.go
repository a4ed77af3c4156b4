package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// stuckTime is how long a follower tries to read one position before it takes a checkpoint in its place.
const stuckTime = 15 * time.Second

// followLeader folds what others write. It returns this member's office once it is elected and has folded all, or else
// the store that another's checkpoint has given it.
func (m *master) followLeader() (office context.Context, next *store.Store, err error) {
	unwatch, err := m.log.Watch()
	if err != nil {
		return nil, nil, err
	}
	defer unwatch()
	var reported string
	for at, since := m.Store.Folded().Log, time.Now(); ; {
		changed := m.log.Changed()
		first, last, known := m.log.Committed()
		if now := m.Store.Folded().Log; now != at || now >= last || !known {
			at, since = now, time.Now()
		}
		var trouble error
		if known && first > at+1 || time.Since(since) > stuckTime {
			_ = m.bus.StepDown() // it fails unless this member is elected
			if next, trouble = m.fetchCheckpoint(max(first-1, at+1)); trouble == nil {
				return nil, next, nil
			}
		}
		if first <= at+1 {
			switch office, err = m.catchUp(last, known); {
			case office != nil:
				m.hearTime()
				return office, nil, nil
			case errors.Is(err, bus.ErrUnavailable):
			case errors.Is(err, store.ErrShortLog): // this member's replica is not fit to lead, and another's may be
				trouble, _ = err, m.bus.StepDown()
			case err != nil:
				return nil, nil, err
			}
		}
		if lacksSpace(trouble) {
			return nil, nil, trouble
		} else if trouble != nil && trouble.Error() != reported && m.ctx.Err() == nil {
			reported = trouble.Error()
			m.options.Log.Error("this member cannot catch up", "cause", trouble)
		}
		select {
		case <-changed:
		case <-m.ctx.Done():
			return nil, nil, m.Store.Save()
		}
	}
}

// catchUp folds the log up to a position, and to its end if this member is elected. It then returns the office.
func (m *master) catchUp(last uint64, known bool) (context.Context, error) {
	if !known {
		// A leader that lost its majority in a commit is back at its checkpoint, and a backup needs all that it acknowledged.
		return nil, m.Store.CatchUp(m.ctx, m.log.Held(m.ctx, m.Store.Folded().Log), m.notice)
	}
	if err := m.Store.CatchUp(m.ctx, last, m.notice); err != nil {
		return nil, err
	}
	// The fold can be level long before the replica is, and until then this member is no copy of the log.
	if m.goal = cmp.Or(m.goal, last); m.bus.Role() == bus.Behind && m.log.Holds(m.goal) {
		m.bus.Advance(bus.Following)
		m.ready()
		go m.refresh()
	}
	office := m.bus.Office()
	if office == nil || !m.log.Holds(0) {
		return nil, nil
	}
	if err := m.Store.Replay(m.ctx, m.notice); err != nil {
		return nil, err
	}
	return office, nil
}

// notice is what a follower does on its own machine about a record.
func (m *master) notice(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Key:
		m.cutOff(body)
	case *record.Listener, *record.Restored:
		_ = m.Store.View(m.setListeners) // it fails only once the term is over
	case *record.Refresh:
		go m.refresh()
	default:
		m.Jobs.Notice(r)
	}
}

// fetchCheckpoint takes the furthest checkpoint of the other members, if that has reached a position.
func (m *master) fetchCheckpoint(least uint64) (*store.Store, error) {
	var donor string
	furthest := least - 1
	for member, report := range m.bus.Reports() {
		if report.Saved > furthest && member != m.cluster.Self {
			donor, furthest = member, report.Saved
		}
	}
	if donor == "" {
		return nil, errors.New("the log no longer continues its checkpoint, and no member that it can reach has a later one")
	}
	m.options.Log.Warn("this member is behind the log, and takes another's checkpoint", "from", donor)
	next, err := m.Store.Adopt(Receive(wire.Piece{}, func(piece wire.Piece) ([]byte, error) {
		return bus.Ask(m.ctx, m.bus, donor, wire.Checkpoint, piece)
	}))
	if err != nil {
		return nil, fmt.Errorf("cannot take the checkpoint of %s: %w", donor, err)
	}
	return next, nil
}

// shared returns the position up to which a majority has checkpoints. The log is not trimmed past it, so that whichever
// majority is left can go on.
func (m *master) shared() uint64 {
	if m.cluster == nil {
		return math.MaxUint64
	}
	var saved []uint64
	for _, report := range m.bus.Reports() {
		saved = append(saved, report.Saved)
	}
	if len(saved) < m.cluster.Majority() {
		return 0
	}
	slices.Sort(saved)
	return saved[len(saved)-m.cluster.Majority()]
}

// Report tells the other members how this one stands.
func (m *master) Report() bus.Report {
	return bus.Report{Seq: m.Store.Latest(), Saved: m.Store.Saved().Log, LowDisk: diskOf(m.Config.DataDir).low(), Now: m.reportedTime()}
}

// Latest returns the seq of the last record that is committed and folded.
func (m *master) Latest() uint64 { return m.Store.Latest() }

// Reach waits until a record is folded.
func (m *master) Reach(ctx context.Context, seq uint64) error { return m.Store.Reach(ctx, seq) }
