// Package clock keeps dates and durations apart. Dates come from the wall clock, which may be stepped forwards or back
// at any moment. Durations come from the monotonic clock, and a step is seen as the two diverging.
package clock

import (
	"sync"
	"time"
)

const (
	// Tolerance is how far the two clocks may diverge before that counts as a step.
	Tolerance = time.Second
	// Precision is what the size of a step is rounded to, so that a step and its correction cancel out.
	Precision = 10 * time.Millisecond
)

// Now returns the wall clock's time, without a monotonic reading. Use it for dates, and time.Now for durations.
func Now() time.Time { return time.Now().Round(0).Add(testOffset()) }

// IsStep reports whether a difference between two clocks, in microseconds, is beyond Tolerance.
func IsStep(difference int64) bool { return max(difference, -difference) >= Tolerance.Microseconds() }

type reading struct {
	time              time.Time
	uptime, suspended time.Duration
}

// first is this process's first reading of the clocks.
var first = sync.OnceValue(func() reading { return reading{time.Now(), uptime(), suspended()} })

// Monotonic is time.Now with a monotonic reading that, on Linux, also counts the time for which the machine is suspended.
// Compare it only with other results of Monotonic.
func Monotonic() time.Time {
	before := first().suspended
	return time.Now().Add(suspended() - before)
}

// Steady is a clock in microseconds that no step affects. Its value is what it showed when the machine booted, so it is
// valid in every process for which Boot returns the same id.
type Steady int64

// StartAt returns a steady clock that now shows a time.
func StartAt(now int64) Steady { return Steady(now - Steady(0).Now()) }

// Now returns the clock's time.
func (s Steady) Now() int64 {
	start := first()
	return int64(s) + (start.uptime + Monotonic().Sub(start.time)).Microseconds()
}

// Offset returns how far the wall clock is ahead of this one. That is the known offset, unless there has been a step.
func (s Steady) Offset(known int64) int64 {
	for {
		before := s.Now()
		step := Now().UnixMicro() - before - known
		if !IsStep(step) {
			return known
		}
		if s.Now()-before < (Tolerance / 10).Microseconds() { // else the process was paused between the readings
			return known + (time.Duration(step) * time.Microsecond).Round(Precision).Microseconds()
		}
	}
}
