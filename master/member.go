package master

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/disk"
	"github.com/natronhq/natron/reactor"
)

// CatchUp waits until this member has folded all that the leader has committed.
func (t *term) CatchUp(ctx context.Context) error {
	if t.cluster == nil {
		return nil
	}
	return t.bus.CatchUp(ctx)
}

// Following reports whether another member leads and can be reached.
func (t *term) Following() bool { return t.bus.Role() == bus.Following && t.bus.Status().Problem == "" }

// TookOver reports whether this term has committed its first record as leader.
func (t *term) TookOver() bool { return t.tookOver.Load() }

// LogSize returns the bytes that the log takes.
func (t *term) LogSize() (int64, error) { return t.busLog.Size() }

// TrimLimit returns the position up to which a majority has checkpoints. The log is not trimmed past it, so that whichever
// majority is left can go on.
func (t *term) TrimLimit() uint64 {
	if t.cluster == nil {
		return math.MaxUint64
	}
	var saved []uint64
	for _, report := range t.bus.Reports() {
		saved = append(saved, report.Saved)
	}
	if len(saved) < t.cluster.Majority() {
		return 0
	}
	slices.Sort(saved)
	return saved[len(saved)-t.cluster.Majority()]
}

// report tells the other members how this one stands.
func (t *term) report() bus.Report {
	return bus.Report{Seq: t.store.Latest(), Saved: t.store.Saved().Log, LowDisk: disk.Of(t.config.DataDir).Low(), Now: t.reportedTime()}
}

// HandOver has another member elected, if one has room on its disk.
func (t *term) HandOver() {
	for _, report := range t.bus.Reports() {
		if !report.LowDisk && report.Seq >= t.store.Saved().Seq {
			_ = t.bus.StepDown() // retention tries again
			return
		}
	}
}

// status is the answer to natron status, which needs no leader.
func (t *term) status(ctx context.Context, keepEvents time.Duration) wire.ClusterStatus {
	status := t.bus.Status()
	if full := t.store.Full(); full != nil && status.Problem == "" {
		status.Problem = full.Error()
	}
	status.Warnings = append(status.Warnings, t.services.Events.Warnings(ctx, keepEvents)...)
	status.Warnings = append(status.Warnings, t.damageWarnings(ctx)...)
	status.Warnings = append(status.Warnings, t.clockWarnings()...)
	_ = t.store.View(func(state *store.State) { // a store that is stopping has nothing to report
		status.Pauses = reactor.Pauses(state, reactor.Scope{})
	})
	return status
}
