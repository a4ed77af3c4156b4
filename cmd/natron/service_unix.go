//go:build unix

package main

import "context"

// supervised runs the program. A service manager needs nothing of it but to heed SIGTERM.
func supervised(ctx context.Context, run func(context.Context) int) int { return run(ctx) }
