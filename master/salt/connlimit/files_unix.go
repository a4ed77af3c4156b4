//go:build unix

package connlimit

import (
	"math"
	"syscall"
)

// MaxOpenFiles returns how many file descriptors the process may have.
func MaxOpenFiles() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
