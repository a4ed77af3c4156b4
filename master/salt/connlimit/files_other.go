//go:build !unix

package connlimit

import "math"

// MaxOpenFiles returns how many file descriptors the process may have.
func MaxOpenFiles() int { return math.MaxInt32 }
