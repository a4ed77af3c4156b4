package clock

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Boot returns an id that is the same until the machine reboots, or "" if the system has none.
func Boot() string { return bootID() }

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without /proc there is none
	return strings.TrimSpace(string(id))
})

func read(id int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(id, &now) // every kernel that Go runs on has both clocks
	return time.Duration(now.Nano())
}

func uptime() time.Duration { return read(unix.CLOCK_BOOTTIME) }

var longestSuspended atomic.Int64

// suspended returns for how long the machine has been suspended since it booted. A pause between the two readings only
// lowers the result, so the greatest so far is the best.
func suspended() time.Duration {
	total := int64((uptime() - read(unix.CLOCK_MONOTONIC)).Truncate(100 * time.Millisecond))
	for {
		longest := longestSuspended.Load()
		if total <= longest || longestSuspended.CompareAndSwap(longest, total) {
			return time.Duration(max(total, longest))
		}
	}
}
