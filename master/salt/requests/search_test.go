package requests

import (
	"context"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/ledger/record"
)

func TestOnlyAnAddressThatFailedWaitsForItsKeyToBeFound(t *testing.T) {
	failing := netip.MustParseAddr("192.0.2.2")
	for name, try := range map[string]func(context.Context, *client, netip.Addr) error{
		"a request": func(ctx context.Context, c *client, from netip.Addr) error {
			_, err := c.master.Handle(ctx, Message{Envelope: c.envelope("verify_minion"), Remote: from})
			return err
		},
		"the start of a large one": func(ctx context.Context, c *client, from netip.Addr) error {
			_, err := c.master.Recognizes(ctx, []byte(c.envelope("verify_minion").Str("load"))[:64], netip.AddrPortFrom(from, 0))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMaster(t, "")
			limit := m.minions.searches
			limit.tries = rate.NewLimiter(rate.Every(24*time.Hour), 2)
			elsewhere := failing.Next()
			for limit.lastFailure(elsewhere) == limit.lastFailure(failing) {
				elsewhere = elsewhere.Next()
			}
			neighbour, distant := m.client("neighbour", oldestVersion, record.Accepted), m.client("distant", oldestVersion, record.Accepted)
			stranger := m.client("stranger", oldestVersion, "")
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			for i, step := range []struct {
				sender  *client
				from    netip.Addr
				limited bool
			}{
				{neighbour, failing, false},
				{stranger, failing, false}, // its first failure
				{stranger, failing, false}, // this takes the burst
				{stranger, failing, true},
				{neighbour, failing, false}, // its key is remembered
				{distant, elsewhere, false},
			} {
				if err := try(ctx, step.sender, step.from); (err != nil) != step.limited {
					t.Errorf("step %d, of %s: %v", i, step.sender.id, err)
				}
			}
		})
	}
}

func TestFailureIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, from := newSearchLimit(), netip.MustParseAddr("192.0.2.2")
		took := func() time.Duration {
			began := time.Now()
			for range 3 {
				must(0, limit.wait(t.Context(), from, triesPerSecond+1))
			}
			return time.Since(began)
		}
		limit.noteFailure(from)
		if got := took(); got != 2*time.Second {
			t.Errorf("after a failure, three searches took %v", got)
		}
		time.Sleep(failureTime)
		if got := took(); got != 0 {
			t.Errorf("long after a failure, three searches took %v", got)
		}
	})
}
