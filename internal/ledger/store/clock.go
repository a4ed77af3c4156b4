package store

import (
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/ledger/record"
)

// logClock is the log's time. It advances by the monotonic clock, so that no step of the wall clock changes a duration.
type logClock struct {
	// leading is set when this master begins to lead, and heard while it follows a leader.
	leading, heard atomic.Pointer[clock.Steady]
	// byWallClock is set if leading was taken from the wall clock. It and master belong to the writer's loop.
	byWallClock bool
	// master is this master's name, once it has taken over.
	master string
	// simulated takes the place of all this in a Simulation, and is otherwise nil.
	simulated *simulatedClock
}

// Now returns the log's time in microseconds. Position.Clock converts it to the wall clock's.
func (s *Store) Now() int64 {
	if s.clock.simulated != nil {
		return s.clock.simulated.now.Load()
	}
	if steady := s.clock.leading.Load(); steady != nil {
		return steady.Now()
	}
	steady, _ := s.estimateClock()
	return steady.Now()
}

// HearTime tells a follower the leader's Now.
func (s *Store) HearTime(now int64) {
	steady := clock.StartAt(now)
	if known := s.clock.heard.Load(); known != nil && steady < *known && clock.IsStep(int64(*known-steady)) {
		return // the report was delayed
	}
	s.clock.heard.Store(&steady)
}

// estimateClock continues the last leader's clock. Only if this process has not heard that leader, and does not share a
// boot with it, does the wall clock say how much time has passed.
func (s *Store) estimateClock() (steady clock.Steady, byWallClock bool) {
	end := s.Folded()
	measured := s.clock.heard.Load()
	if measured == nil && end.Clock.Boot != "" && end.Clock.Boot == clock.Boot() {
		measured = &end.Clock.Steady
	}
	steady = clock.StartAt(clock.Now().UnixMicro() - end.Clock.Offset())
	// Where the two agree the wall clock wins, so that small errors do not add up from leader to leader.
	if measured != nil && clock.IsStep(int64(*measured-steady)) {
		steady = *measured
	}
	least := clock.StartAt(end.Time)
	if steady < least && clock.IsStep(int64(least-steady)) {
		least += clock.Steady(clock.Precision.Microseconds()) // so that no earlier record shares the time of the step
	}
	return max(steady, least), measured == nil
}

// frameTime returns the time of a frame that begins now.
func (s *Store) frameTime() int64 {
	if s.clock.leading.Load() == nil {
		steady, byWallClock := s.estimateClock()
		s.clock.byWallClock = byWallClock
		s.clock.leading.Store(&steady)
	}
	return max(s.Now(), s.state.Time)
}

// TakeOver appends a leader's first record. From then on, each frame records a step of the wall clock if there was one.
func (s *Store) TakeOver(tx *Tx, master string) {
	tx.Append(record.Cause{}, &record.Lead{Master: master, Boot: clock.Boot(), Steady: *s.clock.leading.Load(), ByWallClock: s.clock.byWallClock})
	s.clock.master = master
	s.recordStep(tx)
}

func (s *Store) recordStep(tx *Tx) {
	if s.clock.master == "" {
		return
	}
	known := tx.Clock.Offset()
	if offset := s.clock.leading.Load().Offset(known); offset != known {
		tx.Append(record.Cause{}, &record.ClockStep{Master: s.clock.master, Offset: offset, By: offset - known})
	}
}

// Wall returns the frame's time by the wall clock.
func (tx *Tx) Wall() int64 { return tx.Now + tx.Clock.Offset() }

// Cutoff returns the time of the log before which records have reached an age. A long outage does not count if only the
// wall clock has measured it, so a machine that boots with its clock far ahead deletes nothing.
func (s *Store) Cutoff(age time.Duration) int64 { return s.Folded().Clock.before(s.Now(), age) }
