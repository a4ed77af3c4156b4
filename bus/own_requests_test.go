package bus

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/wire"
)

const waitMethod wire.Method[wire.Nothing, wire.Nothing] = "wait"

func TestRequestWithoutALeaderEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Server{ctx: t.Context()}
		const patience = retryTime / 2
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		began := time.Now()
		if _, err := Request(ctx, s, waitMethod, wire.Nothing{}); err == nil || time.Since(began) != patience {
			t.Errorf("got %v after %v, want an error after %v", err, time.Since(began), patience)
		}
	})
}

func TestForwardedRequestIsCancelledWhereItRuns(t *testing.T) {
	s, _ := loneMember(t)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	cancelled := make(chan struct{})
	Handle(s, waitMethod, Members, func(ctx context.Context, _ Peer, _ wire.Nothing) (wire.Nothing, error) {
		leave()
		<-ctx.Done()
		close(cancelled)
		return wire.Nothing{}, ctx.Err()
	})
	s.Serve(t.Context(), leadingGate{}, Leading)
	request, err := encodeRequest(waitMethod, wire.Nothing{})
	fatalIf(t, err)
	if reply := s.members.call(ctx, "a", Peer{}, request, nil); reply != nil {
		t.Errorf("got %q", reply)
	}
	select {
	case <-cancelled:
	case <-time.After(time.Minute):
		t.Error("the handler goes on")
	}
}

// leadingGate is as much of a fold as a member needs to answer another.
type leadingGate struct{ Gate }

func (leadingGate) Report() Report { return Report{} }
func (leadingGate) Latest() uint64 { return 0 }
