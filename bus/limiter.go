package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"time"
)

const (
	// So many sign-ins are in each stage at once. Neither a slow link nor a peer that stalls keeps others out for long.
	maxSignIns     = 64
	signInSlotTime = 2 * time.Second
	// queueTime is the longest wait for a slot. It leaves the sign-in time to finish before its peer gives up.
	queueTime = signInTime * 2 / 3
	// commandProtocol is what a command names in its TLS hello, to be let through at once. It proves nothing.
	commandProtocol = "natron-command"
)

// limiter bounds how much work is under way at once. Work that takes longer than maxHold gives up its slot, since it is
// waiting for something other than the processor.
type limiter struct {
	taken   chan struct{}
	maxHold time.Duration
}

func newLimiter(count int, maxHold time.Duration) limiter {
	return limiter{make(chan struct{}, count), maxHold}
}

// take waits for a slot, and returns what frees it. It returns nil if abandon is closed first.
func (l limiter) take(abandon <-chan struct{}) (release func()) {
	select {
	case l.taken <- struct{}{}:
	case <-abandon:
		return nil
	}
	timer := time.AfterFunc(l.maxHold, func() { <-l.taken })
	return func() {
		if timer.Stop() {
			<-l.taken
		}
	}
}

// signInLimiter lets a fleet that arrives all at once sign in a few at a time. Otherwise every sign-in would advance so
// slowly that all ran out of time and began again. Its two stages count separately, since a minion that only probes a
// master disconnects after the first.
type signInLimiter struct{ handshakes, admissions limiter }

func newSignInLimiter() signInLimiter {
	return signInLimiter{newLimiter(maxSignIns, signInSlotTime), newLimiter(maxSignIns, signInSlotTime)}
}

// enter comes before any costly part of a handshake, which it holds back while the admissions are behind.
func (t signInLimiter) enter(ctx context.Context, hello *tls.ClientHelloInfo) error {
	if slices.Contains(hello.SupportedProtos, commandProtocol) {
		return nil
	}
	queue, cancel := context.WithTimeout(ctx, queueTime)
	defer cancel()
	release := t.handshakes.take(queue.Done())
	if release == nil {
		return errors.New("too many are signing in")
	}
	context.AfterFunc(hello.Context(), release) // that ends with the handshake
	t.admissions.take(nil)()
	return nil
}
