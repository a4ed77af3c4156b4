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
	maxSignIns      = 64
	signInPlaceTime = 2 * time.Second
	// queueTime is the longest wait for a place. It leaves the sign-in time to finish before its peer gives up.
	queueTime = signInTime * 2 / 3
	// commandProtocol is what a command names in its TLS hello, to be let through at once. It proves nothing.
	commandProtocol = "natron-command"
)

// places bounds how much work is under way at once. Work that outlasts a time no longer counts, since it is waiting for
// something other than the processor.
type places struct {
	taken chan struct{}
	time  time.Duration
}

func newPlaces(count int, time time.Duration) places { return places{make(chan struct{}, count), time} }

// take waits for a place, and returns what frees it. It returns nil if abandon is closed first.
func (p places) take(abandon <-chan struct{}) (leave func()) {
	select {
	case p.taken <- struct{}{}:
	case <-abandon:
		return nil
	}
	timer := time.AfterFunc(p.time, func() { <-p.taken })
	return func() {
		if timer.Stop() {
			<-p.taken
		}
	}
}

// turnstile lets a fleet that arrives all at once sign in a few at a time. Otherwise every sign-in would advance so slowly
// that all ran out of time and began again. Its two stages count apart, since a minion that only looks at a master leaves
// after the first.
type turnstile struct{ handshakes, admissions places }

func newTurnstile() turnstile {
	return turnstile{newPlaces(maxSignIns, signInPlaceTime), newPlaces(maxSignIns, signInPlaceTime)}
}

// enter comes before any costly part of a handshake, which it holds back while the admissions are behind.
func (t turnstile) enter(ctx context.Context, hello *tls.ClientHelloInfo) error {
	if slices.Contains(hello.SupportedProtos, commandProtocol) {
		return nil
	}
	queue, cancel := context.WithTimeout(ctx, queueTime)
	defer cancel()
	leave := t.handshakes.take(queue.Done())
	if leave == nil {
		return errors.New("too many are signing in")
	}
	context.AfterFunc(hello.Context(), leave) // that ends with the handshake
	t.admissions.take(nil)()
	return nil
}
