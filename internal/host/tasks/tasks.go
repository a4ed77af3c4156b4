// Package tasks starts goroutines that share a context, so that their owner can wait for all of them to end.
package tasks

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Group is a set of named goroutines. Unlike with a sync.WaitGroup, one may be started at any moment, and the wait is bounded.
type Group struct {
	ctx context.Context
	// ended is signalled when the last goroutine of a name ends.
	ended chan struct{}

	mu sync.Mutex
	// running counts the goroutines of each name. A name stays, so that a goroutine ends without the lock.
	running map[string]*atomic.Int64
}

// NewGroup returns a group whose goroutines are to end with a context.
func NewGroup(ctx context.Context) *Group {
	return &Group{ctx: ctx, ended: make(chan struct{}, 1), running: map[string]*atomic.Int64{}}
}

// Context returns the context with which the goroutines are to end.
func (g *Group) Context() context.Context { return g.ctx }

// Go calls f in a new goroutine. Several may have the same name, which is that of a kind of work.
func (g *Group) Go(name string, f func()) {
	count := g.add(name)
	go func() {
		defer g.done(count)
		f()
	}()
}

func (g *Group) add(name string) *atomic.Int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	count := g.running[name]
	if count == nil {
		count = new(atomic.Int64)
		g.running[name] = count
	}
	count.Add(1)
	return count
}

func (g *Group) done(count *atomic.Int64) {
	if count.Add(-1) > 0 {
		return
	}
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
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.running)), func(name string) bool { return g.running[name].Load() == 0 })
}
