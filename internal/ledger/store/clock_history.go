package store

import (
	"math"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/ledger/record"
)

const (
	// maxClockChanges is how many steps, and how many outages, are remembered.
	maxClockChanges = 1000
	// longOutage is the least time without a leader that retention leaves out if only the wall clock has measured it.
	longOutage = time.Hour
)

// ClockHistory relates the log's time to the wall clock. Times are in microseconds. The fold replaces its slices and
// never changes them, so a copy may be kept.
type ClockHistory struct {
	// Steps holds each change of the offset, oldest first.
	Steps []ClockStep `cbor:"1,keyasint,omitempty"`
	// Outages holds the long times without a leader that may have been a step forward, oldest first.
	Outages []Outage `cbor:"2,keyasint,omitempty"`
	// Boot and Steady are those of the last record.Lead.
	Boot   string       `cbor:"3,keyasint,omitempty"`
	Steady clock.Steady `cbor:"4,keyasint,omitempty"`
}

// ClockStep is a record.ClockStep and its time in the log.
type ClockStep struct {
	Time   int64 `cbor:"1,keyasint"`
	Offset int64 `cbor:"2,keyasint"`
	By     int64 `cbor:"3,keyasint"`
}

// Outage is a stretch of the log's time.
type Outage struct {
	From  int64 `cbor:"1,keyasint"`
	Until int64 `cbor:"2,keyasint"`
}

func (s *State) foldClock(r *record.Record) {
	c := &s.Clock
	switch body := r.Body.(type) {
	case *record.Lead:
		c.Boot, c.Steady = body.Boot, body.Steady
		if body.ByWallClock && s.Seq > 0 && r.Time-s.Time >= longOutage.Microseconds() {
			c.Outages = appendBounded(c.Outages, Outage{From: s.Time, Until: r.Time})
		}
	case *record.ClockStep:
		c.Steps = appendBounded(c.Steps, ClockStep{Time: r.Time, Offset: body.Offset, By: body.By})
	}
	r.Offset = c.Offset()
}

func appendBounded[T any](old []T, item T) []T {
	return slices.Concat(old[max(0, len(old)+1-maxClockChanges):], []T{item})
}

// Offset returns how far the wall clock is ahead of the log's time.
func (c ClockHistory) Offset() int64 { return c.offsetAt(math.MaxInt64) }

func (c ClockHistory) offsetAt(at int64) int64 {
	for _, step := range slices.Backward(c.Steps) {
		if step.Time <= at {
			return step.Offset
		}
	}
	return 0
}

// Wall returns what the wall clock showed at a time of the log. 0, which stands for no time, stays 0.
func (c ClockHistory) Wall(at int64) int64 {
	if at == 0 {
		return 0
	}
	return at + c.offsetAt(at)
}

// LogTime returns the last time of the log at which the wall clock showed a time. If it has not shown it by now, the result
// is when it was last stepped over that time, or else lies in the future.
func (c ClockHistory) LogTime(wall, now int64) int64 {
	var skipped int64
	until := now + clock.Tolerance.Microseconds()
	for _, step := range slices.Backward(c.Steps) {
		at := wall - step.Offset
		if step.Time <= at && at < until {
			return at
		}
		if skipped == 0 && at < step.Time && step.Time <= at+step.By {
			skipped = step.Time
		}
		until = step.Time
	}
	switch {
	case wall < until:
		return wall
	case skipped != 0 && wall-c.Offset() <= now:
		return skipped
	}
	return wall - c.Offset()
}

// before returns the time of the log that lies an age before now, with outages left out.
func (c ClockHistory) before(now int64, age time.Duration) int64 {
	cutoff := now - age.Microseconds()
	for _, outage := range slices.Backward(c.Outages) {
		if cutoff < outage.Until {
			cutoff -= outage.Until - outage.From
		}
	}
	return cutoff
}

// setOffsets gives the records of a frame that was read from the log what the fold gave them.
func (c ClockHistory) setOffsets(frame *record.Frame) {
	offset := c.offsetAt(frame.Time)
	for _, r := range frame.Records {
		r.Offset = offset
	}
}
