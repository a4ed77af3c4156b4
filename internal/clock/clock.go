// Package clock reads the wall clock, which may be stepped forwards or back at any moment.
package clock

import "time"

// Now returns the wall clock's time, without a monotonic reading. Use it for dates, and time.Now for durations.
func Now() time.Time { return time.Now().Round(0).Add(testOffset()) }
