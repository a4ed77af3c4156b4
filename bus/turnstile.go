package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	// So many sign-ins are under way at once. Neither a slow link nor a peer that stalls keeps others out for long.
	maxSignIns      = 128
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

// take waits for a place, and returns what frees it and then calls freed. It returns nil if abandon is closed first.
func (p places) take(abandon <-chan struct{}, freed func()) (leave func()) {
	select {
	case p.taken <- struct{}{}:
	case <-abandon:
		return nil
	}
	free := func() {
		if <-p.taken; freed != nil {
			freed()
		}
	}
	timer := time.AfterFunc(p.time, free)
	return func() {
		if timer.Stop() {
			free()
		}
	}
}

// turnstile lets a fleet that arrives all at once sign in a few at a time. Otherwise every sign-in would advance so slowly
// that all ran out of time and began again.
type turnstile struct {
	places
	// leaving holds what frees each place, by the peer's address.
	leaving sync.Map
}

// enter is a tls.Config's GetConfigForClient, which comes before any costly part of the handshake.
func (t *turnstile) enter(ctx context.Context, hello *tls.ClientHelloInfo) error {
	if slices.Contains(hello.SupportedProtos, commandProtocol) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queueTime)
	defer cancel()
	address := hello.Conn.RemoteAddr().String()
	leave := t.take(ctx.Done(), func() { t.leaving.Delete(address) })
	if leave == nil {
		return errors.New("too many are signing in")
	}
	t.leaving.Store(address, leave)
	return nil
}

func (t *turnstile) leave(address net.Addr) {
	if address == nil {
		return
	}
	if leave, ok := t.leaving.Load(address.String()); ok {
		leave.(func())()
	}
}
