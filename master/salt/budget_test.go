package salt

import (
	"context"
	"encoding/binary"
	"io"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/master/salt/zmtp"
)

func TestOneAddressTakesHalfOfTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget()
		ctx, cancel := context.WithCancel(t.Context())
		got := make(chan *reservation, 4)
		for _, from := range []string{remoteAddress, remoteAddress, remoteAddress, otherAddress} {
			go func() {
				if held, err := b.reserve(ctx, netip.MustParseAddr(from), maxRequest); err == nil {
					got <- held
				}
			}()
			synctest.Wait()
		}
		first, second := <-got, <-got
		if second.from.String() != otherAddress || !first.wanted() || second.wanted() {
			t.Errorf("%s was second; wanted: the first %v, the second %v", second.from, first.wanted(), second.wanted())
		}
		cancel()
		synctest.Wait()
		first.release()
		second.release()
		if len(b.large.shares) != 0 || !b.large.TryAcquire(largeBudget) {
			t.Error("memory or an address is still counted")
		}
	})
}

// beginLarge sends a request but for its last byte, which it returns.
func (d *testDoor) beginLarge(from string, body []byte) (conn *zmtp.Conn, last []byte) {
	conn = d.greet(from)
	header := binary.BigEndian.AppendUint64([]byte{1, 0, 2}, uint64(len(body)))
	if _, err := conn.Write(append(header, body[:len(body)-1]...)); err != nil {
		d.t.Fatal(err)
	}
	return conn, body[len(body)-1:]
}

func TestSlowSenderGivesWayOnlyToThoseWhoWait(t *testing.T) {
	body := encrypted(knownCiphertext, 2*maxSmallRequest)
	d := newTestDoor(t, roomy, nil)
	d.limits.stepTime = time.Millisecond
	d.budget.medium = newBudgetPart(2 * int64(len(body)))

	slow, last := d.beginLarge(remoteAddress, body)
	time.Sleep(50 * d.limits.stepTime)
	_, _ = slow.Write(last)
	if _, err := slow.ReadMessage(1 << 20); err != nil {
		t.Fatalf("a slow sender that kept nobody waiting read %v", err)
	}

	stalled, _ := d.beginLarge(remoteAddress, body)
	for d.budget.medium.TryAcquire(2 * int64(len(body))) { // until it has its memory
		d.budget.medium.Release(2 * int64(len(body)))
		time.Sleep(time.Millisecond)
	}
	if got := exchange(d.greet(remoteAddress), body); got != "leader "+remoteAddress {
		t.Errorf("the next sender got %q", got)
	}
	_, _ = io.ReadAll(stalled)
	d.awaitLine("arrives too slowly")
}
