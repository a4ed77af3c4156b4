//go:build unix && !linux

package states

// detachUmask reports that threads share one mask.
func detachUmask() bool { return false }
