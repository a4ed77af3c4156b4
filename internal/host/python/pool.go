package python

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxHeld is how many idle processes may each hold a session's __context__, before the oldest has to give its up.
	maxHeld = 32
	// idleTime is how long a spare process is kept. The last one stays.
	idleTime = time.Minute
)

// Session is the calls that share a __context__, such as those of one job. The zero value is ready for use.
type Session struct {
	// Steady keeps a session that has a __context__ with the modules that filled it, when others reload them.
	Steady  bool
	library atomic.Pointer[library]
	ended   atomic.Bool
}

// End frees the process that holds the session's __context__, which otherwise waits for the garbage collector.
func (s *Session) End() {
	if s != nil {
		s.ended.Store(true)
	}
}

// pool holds the processes that have no call, the longest idle first.
type pool struct {
	mu      sync.Mutex
	idle    []*process
	retired bool
}

func (p *process) free() bool {
	owner := p.owner.Value()
	return owner == nil || owner.ended.Load()
}

// take returns the session's process, or one that nobody needs, or nil.
func (w *pool) take(session *Session) *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	chosen := -1
	for i, p := range w.idle {
		if session != nil && p.owner.Value() == session {
			chosen = i
			break
		} else if p.free() {
			chosen = i
		}
	}
	if chosen < 0 && len(w.idle) < maxHeld {
		return nil
	}
	chosen = max(chosen, 0)
	p := w.idle[chosen]
	w.idle = slices.Delete(w.idle, chosen, chosen+1)
	if p.ended() {
		p.close()
		return nil
	}
	return p
}

func (w *pool) put(p *process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.broken || w.retired && p.free() {
		p.close()
		return
	}
	w.idle = append(w.idle, p)
	if p.expiry == nil {
		p.expiry = time.AfterFunc(idleTime, func() { w.expire(p) })
	} else {
		p.expiry.Reset(idleTime)
	}
}

func (w *pool) expire(p *process) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch i := slices.Index(w.idle, p); {
	case i < 0:
	case p.free() && (len(w.idle) > 1 || w.retired):
		w.idle = slices.Delete(w.idle, i, i+1)
		p.close()
	default:
		p.expiry.Reset(idleTime)
	}
}

// retire ends each process once it has neither a call nor a __context__.
func (w *pool) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.retired = true
	w.idle = slices.DeleteFunc(w.idle, func(p *process) bool {
		free := p.free()
		if free {
			p.close()
		}
		return free
	})
}
