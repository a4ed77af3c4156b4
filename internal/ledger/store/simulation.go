package store

import (
	"container/heap"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"sync/atomic"
	"time"
)

// Simulation is a store that keeps nothing, and whose clock moves only when it is told to. Its owner is the writer's loop:
// proposals run during the owner's calls of Commit and During, and at no other time.
type Simulation struct {
	*Store
	Leader Leader
}

// NewSimulation returns an empty store whose clock shows a time.
func NewSimulation(now time.Time) (*Simulation, error) {
	dir, err := os.MkdirTemp("", "natron-simulation")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // no checkpoint is ever written, and the open file serves without its name
	s, err := Open(dir)
	if err != nil {
		return nil, err
	}
	s.log, s.clock.simulated = discardLog{}, &simulatedClock{}
	s.clock.simulated.now.Store(now.UnixMicro())
	return &Simulation{Store: s}, nil
}

// Close releases the store.
func (s *Simulation) Close() error { return errors.Join(s.Store.Close(), os.RemoveAll(s.dir)) }

// Commit runs what has been proposed, and what that proposes in turn. It reports whether there was anything.
func (s *Simulation) Commit(ctx context.Context) (worked bool, err error) {
	for proposals := s.queue.take(); len(proposals) > 0; proposals = append(proposals, s.queue.take()...) {
		if err := ctx.Err(); err != nil {
			return worked, err
		}
		if proposals, _, err = s.commit(ctx, s.Leader, proposals); err != nil {
			return worked, err
		}
		worked = true
	}
	return worked, nil
}

// During calls f in a goroutine, and commits until that has returned and no proposal is left. It reports whether there was
// any. After an error, f may still be running, and its calls of the store fail.
func (s *Simulation) During(ctx context.Context, f func()) (worked bool, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	for ended := false; !ended; {
		select {
		case <-s.queue.wake:
		case <-done:
			ended = true
		case <-ctx.Done():
		}
		committed, err := s.Commit(ctx)
		if err = errors.Join(err, ctx.Err()); err != nil {
			s.retire()
			return worked, err
		}
		worked = worked || committed
	}
	return worked, nil
}

// FireTimer moves the clock to the first timer that is due by a time, and proposes its work. It reports false if there is none.
func (s *Simulation) FireTimer(by int64) bool {
	c := s.clock.simulated
	for len(c.timers) > 0 && c.timers[0].when <= by {
		if t := heap.Pop(&c.timers).(simulatedTimer); t.handle.Stop() {
			s.AdvanceTo(t.when)
			s.Go(t.propose)
			return true
		}
	}
	return false
}

// AdvanceTo moves the clock forward, and fires no timer.
func (s *Simulation) AdvanceTo(when int64) { s.clock.simulated.now.Store(max(when, s.Now())) }

// simulatedClock is the time of a Simulation. Its timers belong to the writer's loop.
type simulatedClock struct {
	now    atomic.Int64
	timers timerHeap
	// added counts the timers, so that those of one time fire in the order in which they were set.
	added int
}

type simulatedTimer struct {
	when    int64
	number  int
	propose func(*Tx)
	// handle never fires. It only tells whether the caller has stopped it.
	handle *time.Timer
}

func (c *simulatedClock) at(when int64, propose func(*Tx)) *time.Timer {
	handle := time.AfterFunc(math.MaxInt64, func() {})
	c.added++
	heap.Push(&c.timers, simulatedTimer{when, c.added, propose, handle})
	return handle
}

type timerHeap []simulatedTimer

func (h timerHeap) Len() int      { return len(h) }
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timerHeap) Push(t any)   { *h = append(*h, t.(simulatedTimer)) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].when < h[j].when || h[i].when == h[j].when && h[i].number < h[j].number
}

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// discardLog takes every frame, and keeps none.
type discardLog struct{}

func (discardLog) Bounds(context.Context) (first, last uint64, err error) { return 1, 0, nil }
func (discardLog) Trim(context.Context, uint64) error                     { return nil }

func (discardLog) Append(_ context.Context, after uint64, _ []byte) (uint64, error) {
	return after + 1, nil
}

func (discardLog) Read(context.Context, uint64, uint64) (frame []byte, first, last uint64, err error) {
	return nil, 0, 0, io.EOF
}
