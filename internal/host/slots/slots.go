// Package slots bounds how much work runs at once. Work that finds no free slot waits, in the order of its arrival.
//
// Work often waits for other work that it has started, which would deadlock once such waiters held every slot. So
// each slot comes with room for one program and one nested job, which are slots in their turn. Whatever holds a slot
// can therefore always go on, and only what it runs side by side competes for more.
package slots

import (
	"container/list"
	"context"
	"sync"
)

// maxShared is how many programs may run on no slot of their own work: those outside any job, and a job's further ones.
const maxShared = 32

var shared = NewPool(maxShared)

// mu guards every pool and slot, since a slot may wait in two pools.
var mu sync.Mutex

// Pool is a number of slots.
type Pool struct {
	free  int
	queue list.List
	// owner is the slot that the pool is a part of, or nil.
	owner *Slot
}

// NewPool returns a pool of a size.
func NewPool(size int) *Pool { return &Pool{free: size} }

// Slot is a place in a pool, or in the queue for one.
type Slot struct {
	// granted is closed once the slot is held, and from is then its pool.
	granted chan struct{}
	from    *Pool
	queued  []place
	// onGrant is what Notify was given.
	onGrant func()
	// released is set by Release. The pool has the slot back when nothing runs inside it any more.
	released      bool
	program, nest Pool
}

type place struct {
	pool    *Pool
	element *list.Element
}

// Request asks for a slot, and does not block. Work that is nested in other work names that one's slot as outer, which
// is otherwise nil. The caller must call Release.
func (p *Pool) Request(outer *Slot) *Slot {
	if outer == nil {
		return request(p)
	}
	return request(&outer.nest, p)
}

// request returns a slot of the first pool that has one free, now or later.
func request(pools ...*Pool) *Slot {
	s := &Slot{granted: make(chan struct{})}
	s.program, s.nest = Pool{free: 1, owner: s}, Pool{free: 1, owner: s}
	mu.Lock()
	defer mu.Unlock()
	for _, p := range pools {
		if p.closed() {
			continue
		}
		if p.free > 0 {
			p.grant(s)
			break
		}
		s.queued = append(s.queued, place{p, p.queue.PushBack(s)})
	}
	return s
}

func (p *Pool) closed() bool { return p.owner != nil && p.owner.released }

func (p *Pool) grant(s *Slot) {
	s.leaveQueues()
	p.free--
	s.from = p
	close(s.granted)
	if s.onGrant != nil {
		go s.onGrant()
	}
}

func (s *Slot) leaveQueues() {
	for _, at := range s.queued {
		at.pool.queue.Remove(at.element)
	}
	s.queued = nil
}

// Held reports whether the slot has been granted. A nil slot is that of work which never waits.
func (s *Slot) Held() bool {
	if s == nil {
		return true
	}
	select {
	case <-s.granted:
		return true
	default:
		return false
	}
}

// Wait returns once the slot is held, or with the cause of the context's end.
func (s *Slot) Wait(ctx context.Context) error {
	if !s.Held() {
		select {
		case <-s.granted:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Notify calls f in a goroutine once the slot is held, so that work in a long queue needs none while it waits. It may be called
// once for a slot.
func (s *Slot) Notify(f func()) {
	mu.Lock()
	defer mu.Unlock()
	if s.Held() {
		go f()
	} else {
		s.onGrant = f
	}
}

// Release gives up the slot, or its place in the queue. Further calls do nothing.
func (s *Slot) Release() {
	if s == nil {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	s.released = true
	s.leaveQueues()
	s.giveBack()
}

// giveBack returns a released slot to its pool, unless work that has outlived it still runs inside.
func (s *Slot) giveBack() {
	p := s.from
	if p == nil || s.program.free == 0 || s.nest.free == 0 {
		return
	}
	s.from = nil
	p.free++
	if p.closed() {
		p.owner.giveBack()
	} else if next := p.queue.Front(); next != nil {
		p.grant(next.Value.(*Slot))
	}
}

type slotKey struct{}

// Context returns the context for the work that holds the slot.
func (s *Slot) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, slotKey{}, s)
}

// Acquire waits for a slot of the pool, and returns the context for the work that holds it.
func (p *Pool) Acquire(ctx context.Context) (_ context.Context, release func(), err error) {
	return request(p).enter(ctx)
}

// Acquire waits until a program, or one of several goroutines that may block in system calls, may run. It returns the
// context for whatever that calls in turn.
func Acquire(ctx context.Context) (_ context.Context, release func(), err error) {
	if outer, _ := ctx.Value(slotKey{}).(*Slot); outer != nil {
		return request(&outer.program, shared).enter(ctx)
	}
	return shared.Acquire(ctx)
}

func (s *Slot) enter(ctx context.Context) (context.Context, func(), error) {
	if err := s.Wait(ctx); err != nil {
		s.Release()
		return ctx, nil, err
	}
	return s.Context(ctx), s.Release, nil
}

// Reserved returns a context with a slot of its own, for work that is bounded in another way and that must not wait
// or keep others waiting, such as an engine.
func Reserved(ctx context.Context) context.Context { return request(NewPool(1)).Context(ctx) }
