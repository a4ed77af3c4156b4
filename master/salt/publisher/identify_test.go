package publisher

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/connlimit"
)

// behave does as a minion: it signs in from an address for each message that it cannot read, and answers the first that it can.
// It returns the number of sign-ins.
func (s *site) behave(c *client, from netip.Addr) (signIns int) {
	for ; ; signIns++ {
		probe := c.nextIfReadable()
		time.Sleep(50 * time.Millisecond)
		if probe != nil {
			s.answer(c.minion, probe)
			return signIns
		}
		s.signIn(c.minion, from)
	}
}

func TestAMinionThatSaysNothingIsFoundByItsSignIn(t *testing.T) {
	for name, from := range map[string]netip.Addr{"from the same address": home, "from another": netip.MustParseAddr("192.0.2.2")} {
		t.Run(name, func(t *testing.T) {
			withSite(t, func(t *testing.T, s *site) {
				if signIns := s.behave(s.connect(web, ""), from); signIns > 2 || !s.Connected(web) {
					t.Errorf("after %d sign-ins it is connected: %v", signIns, s.Connected(web))
				}
			})
		})
	}
}

func TestAMinionIsFoundThoughAnotherMemberHasIt(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		s.members = []*member{{name: "other", minions: map[wire.Minion]presence{web: {web, "192.0.2.2", 1}}}}
		s.behave(s.connect(web, ""), netip.MustParseAddr("192.0.2.2"))
		if len(s.proved[web]) != 1 {
			t.Errorf("it has proved %d connections", len(s.proved[web]))
		}
	})
}

func TestAStoredAddressSavesTheSignIn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "addresses")
	for _, want := range []int{1, 0} {
		withSite(t, func(t *testing.T, s *site) {
			s.KeepAddresses(path)
			if signIns := s.behave(s.connect(web, ""), home); signIns != want {
				t.Errorf("it signed in %d times, want %d", signIns, want)
			}
			time.Sleep(2 * saveInterval)
		})
	}
}

func TestMinionsBehindOneAddressAreToldApart(t *testing.T) {
	const size = 200
	withSite(t, func(t *testing.T, s *site) {
		s.limiter = connlimit.New(size, size)
		signIns := make(chan int, size)
		var fleet []wire.Minion
		for i := range size {
			minion := wire.Minion{ID: fmt.Sprintf("web%03d", i), Key: fmt.Sprint("-----BEGIN ", i)}
			must(t, s.store.Do(func(tx *store.Tx) error {
				tx.Append(record.Cause{}, &record.Key{ID: minion.ID, Public: minion.Key, State: record.Accepted})
				return nil
			}))
			fleet = append(fleet, minion)
		}
		began := time.Now()
		for _, minion := range fleet {
			c := s.connect(minion, "")
			go func() { signIns <- s.behave(c, home) }()
		}
		var total int
		for range size {
			total += <-signIns
		}
		synctest.Wait()
		if len(s.proved) != size || len(s.turns) > 0 || total > size*(maxAttempts+1) || time.Since(began) > 20*time.Second {
			t.Errorf("%d are proved after %d sign-ins and %s of simulated time", len(s.proved), total, time.Since(began))
		}
	})
}
