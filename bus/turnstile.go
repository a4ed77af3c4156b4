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
	// maxSignIns is how many sign-ins are under way at once. One that takes over placeTime no longer counts, so neither
	// a slow link nor a peer that stalls keeps others out.
	maxSignIns = 128
	placeTime  = 2 * time.Second
	// queueTime is the longest wait for a place. It leaves the sign-in time to finish before its peer gives up.
	queueTime = signInTime * 2 / 3
	// commandProtocol is what a command names in its TLS hello, to be let through at once. It proves nothing.
	commandProtocol = "natron-command"
)

// turnstile lets a fleet that arrives all at once sign in a few at a time. Otherwise every sign-in would advance so slowly
// that all ran out of time and began again.
type turnstile struct {
	places chan struct{}
	// leaving holds what frees each place, by the peer's address.
	leaving sync.Map
}

// enter is a tls.Config's GetConfigForClient, which comes before any costly part of the handshake.
func (t *turnstile) enter(ctx context.Context, hello *tls.ClientHelloInfo) error {
	if slices.Contains(hello.SupportedProtos, commandProtocol) {
		return nil
	}
	select {
	case t.places <- struct{}{}:
	case <-time.After(queueTime):
		return errors.New("too many are signing in")
	case <-ctx.Done():
		return ctx.Err()
	}
	address := hello.Conn.RemoteAddr().String()
	leave := sync.OnceFunc(func() {
		t.leaving.Delete(address)
		<-t.places
	})
	t.leaving.Store(address, leave)
	time.AfterFunc(placeTime, leave)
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
