package salt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// budget is the memory for requests that are not small. It has two parts, so that a few large ones hold up no ordinary one.
type budget struct{ medium, large *budgetPart }

func newBudget() budget {
	return budget{newBudgetPart(mediumBudget), newBudgetPart(largeBudget)}
}

// partFor returns the part that a request of a size is counted in.
func (b budget) partFor(size int) *budgetPart {
	if size <= maxMediumRequest {
		return b.medium
	}
	return b.large
}

// pool is bytes that are handed out in the order in which they are asked for.
type pool struct {
	*semaphore.Weighted
	waiting atomic.Int64
}

func (p *pool) take(ctx context.Context, size int64) error {
	if p.TryAcquire(size) {
		return nil
	}
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	return p.Acquire(ctx, size)
}

// budgetPart is a pool of which one address can hold, or wait for, no more than half.
type budgetPart struct {
	pool
	shareSize int64

	mu     sync.Mutex
	shares map[netip.Addr]*share
}

// share is an address's half. It exists while that address has requests.
type share struct {
	pool
	requests int
}

func newBudgetPart(size int64) *budgetPart {
	return &budgetPart{pool: pool{Weighted: semaphore.NewWeighted(size)}, shareSize: size / 2, shares: map[netip.Addr]*share{}}
}

func (p *budgetPart) join(from netip.Addr) *share {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shares[from]
	if s == nil {
		s = &share{pool: pool{Weighted: semaphore.NewWeighted(p.shareSize)}}
		p.shares[from] = s
	}
	s.requests++
	return s
}

func (p *budgetPart) leave(from netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.shares[from]
	s.requests--
	if s.requests == 0 {
		delete(p.shares, from)
	}
}

// reservation is the memory of one request.
type reservation struct {
	part  *budgetPart
	share *share
	from  netip.Addr
	size  int64
}

// reserve waits until there is memory for a request.
func (b budget) reserve(ctx context.Context, from netip.Addr, size int) (*reservation, error) {
	part := b.partFor(size)
	r := &reservation{part: part, share: part.join(from), from: from, size: int64(size)}
	if r.share.take(ctx, r.size) == nil {
		if part.take(ctx, r.size) == nil {
			return r, nil
		}
		r.share.Release(r.size)
	}
	part.leave(from)
	return nil, fmt.Errorf("its request of %d bytes has waited too long for memory", size)
}

func (r *reservation) release() {
	r.part.Release(r.size)
	r.share.Release(r.size)
	r.part.leave(r.from)
}

// wanted reports whether another request waits for this memory.
func (r *reservation) wanted() bool { return r.part.waiting.Load() > 0 || r.share.waiting.Load() > 0 }

// readRest fills the rest of a body. A sender may be as slow as the deadline allows, unless it keeps others waiting.
func (c *connection) readRest(rest []byte, held *reservation, deadline time.Time) error {
	step := max(int(held.size)/maxSteps, maxMediumRequest)
	for len(rest) > 0 {
		stepEnd := time.Now().Add(c.door.limits.stepTime)
		last := stepEnd.After(deadline)
		if last {
			stepEnd = deadline
		}
		if err := c.conn.SetReadDeadline(stepEnd); err != nil {
			return err
		}
		n, err := io.ReadFull(c.conn, rest[:min(step, len(rest))])
		rest = rest[n:]
		switch {
		case err == nil:
		case last || !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case held.wanted():
			return fmt.Errorf("its request of %d bytes arrives too slowly, while others wait for memory", held.size)
		}
	}
	return nil
}
