//go:build testclock

package clock

import (
	"os"
	"strings"
	"sync/atomic"
	"time"
)

var lastOffset atomic.Int64

// testOffset returns the duration, such as 24h or -1h, in the file that NATRON_CLOCK_FILE names. A test steps a running
// process's wall clock by rewriting that file. A missing file is 0, and a half-written one keeps the last value.
func testOffset() time.Duration {
	text, err := os.ReadFile(os.Getenv("NATRON_CLOCK_FILE"))
	if err != nil {
		lastOffset.Store(0)
		return 0
	}
	offset, err := time.ParseDuration(strings.TrimSpace(string(text)))
	if err != nil {
		return time.Duration(lastOffset.Load())
	}
	lastOffset.Store(int64(offset))
	return offset
}
