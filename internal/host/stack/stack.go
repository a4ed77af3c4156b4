// Package stack spares short goroutines the cost of growing their stacks step by step.
package stack

// Grow gives the calling goroutine a stack of 16 KiB at least. Go doubles a stack each time that it is full, and adjusts
// every frame on it, which is cheap only while there are few.
//
//go:noinline
func Grow() {
	var room [10 << 10]byte
	keep(room[:])
}

//go:noinline
func keep([]byte) {}
