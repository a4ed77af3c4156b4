package requests

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// triesPerSecond is how many minions' keys are tried a second for all the addresses that have failed lately.
	triesPerSecond = 2_000_000
	// failureTime is for how long a failure counts against its address.
	failureTime = 30 * time.Second
)

// searchLimit bounds the work of trying every minion's key on requests that none of them opens. Only an address that has sent
// such a request lately is made to wait, so a stranger holds up no minion elsewhere.
type searchLimit struct {
	tries *rate.Limiter
	queue *semaphore.Weighted
	seed  maphash.Seed
	// failed holds the time of the last failure by a hash of its address, so that its size is fixed.
	failed [1 << 13]atomic.Pointer[time.Time]
}

func newSearchLimit() *searchLimit {
	return &searchLimit{tries: rate.NewLimiter(triesPerSecond, triesPerSecond), queue: semaphore.NewWeighted(1), seed: maphash.MakeSeed()}
}

func (l *searchLimit) lastFailure(from netip.Addr) *atomic.Pointer[time.Time] {
	return &l.failed[maphash.Comparable(l.seed, from)%uint64(len(l.failed))]
}

func (l *searchLimit) noteFailure(from netip.Addr) { l.lastFailure(from).Store(new(time.Now())) }

// wait returns once so many keys may be tried for an address.
func (l *searchLimit) wait(ctx context.Context, from netip.Addr, keys int) error {
	if failed := l.lastFailure(from).Load(); failed == nil || time.Since(*failed) > failureTime {
		return nil
	}
	if err := waitInOrder(ctx, l.queue, l.tries, min(keys, l.tries.Burst())); err != nil {
		return fmt.Errorf("too many requests that no accepted key opens: %w", err)
	}
	return nil
}
