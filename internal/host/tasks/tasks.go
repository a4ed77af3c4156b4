// Package tasks starts goroutines that share a context, so that their owner can wait for all of them to end.
package tasks

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Group is a set of named goroutines. Unlike with a sync.WaitGroup, one may be started at any moment, and the wait is bounded.
type Group struct {
	ctx context.Context
	// ended is signalled when the last goroutine of a name ends.
	ended chan struct{}

	mu      sync.Mutex
	running map[string]int
}

// NewGroup returns a group whose goroutines are to end with a context.
func NewGroup(ctx context.Context) *Group {
	return &Group{ctx: ctx, ended: make(chan struct{}, 1), running: map[string]int{}}
}

// Context returns the context with which the goroutines are to end.
func (g *Group) Context() context.Context { return g.ctx }

// Go calls f in a new goroutine. Several may have the same name.
func (g *Group) Go(name string, f func()) {
	g.mu.Lock()
	g.running[name]++
	g.mu.Unlock()
	go func() {
		defer g.done(name)
		f()
	}()
}

func (g *Group) done(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running[name]--
	if g.running[name] > 0 {
		return
	}
	delete(g.running, name)
	select {
	case g.ended <- struct{}{}:
	default:
	}
}

// Every calls f at intervals in a new goroutine, until the context ends.
func (g *Group) Every(name string, interval time.Duration, f func()) {
	g.Go(name, func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-g.ctx.Done():
				return
			case <-ticker.C:
				f()
			}
		}
	})
}

// Wait returns when no goroutine is left, or else after a timeout, with the names of those that still run.
// Only the group's owner calls it.
func (g *Group) Wait(timeout time.Duration) (running []string) {
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for len(g.names()) > 0 {
		select {
		case <-g.ended:
		case <-timer.C:
			return g.names()
		}
	}
	return nil
}

func (g *Group) names() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Sorted(maps.Keys(g.running))
}
