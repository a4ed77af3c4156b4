//go:build !unix

package salt

import "math"

// maxOpenFiles returns how many file descriptors the process may have.
func maxOpenFiles() int { return math.MaxInt32 }
