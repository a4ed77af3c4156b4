package api

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Wrong passwords that may be given in a minute. One address cannot use up an account's share, and so cannot lock its
// user out elsewhere.
const (
	failuresOfUserAtAddress = 10
	failuresOfAddress       = 30
	failuresOfAccount       = 60
)

// suspect is something whose wrong passwords are counted. A zero field stands for all.
type suspect struct {
	account   string
	network   netip.Prefix
	perMinute int
}

// suspects returns what an attempt counts against. One party holds a whole /64 of IPv6.
func suspects(user, account string, from netip.Addr) []suspect {
	network, _ := from.Prefix(min(from.BitLen(), 64)) // the length fits the address
	return []suspect{{user, network, failuresOfUserAtAddress}, {"", network, failuresOfAddress}, {account, netip.Prefix{}, failuresOfAccount}}
}

// throttle counts wrong passwords. It forgets a suspect whose allowance is whole again.
type throttle struct {
	mu         sync.Mutex
	allowances map[suspect]*rate.Limiter
	pruned     time.Time
}

// wait returns how long it is until the next attempt may be made.
func (t *throttle) wait(list []suspect) (longest time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range list {
		if allowance := t.allowances[s]; allowance != nil {
			longest = max(longest, time.Duration((1-allowance.Tokens())*float64(time.Minute)/float64(s.perMinute)))
		}
	}
	return longest
}

func (t *throttle) fail(list []suspect) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.allowances == nil {
		t.allowances = map[suspect]*rate.Limiter{}
	}
	if time.Since(t.pruned) > time.Minute {
		maps.DeleteFunc(t.allowances, func(s suspect, allowance *rate.Limiter) bool { return allowance.Tokens() >= float64(s.perMinute) })
		t.pruned = time.Now()
	}
	for _, s := range list {
		if t.allowances[s] == nil {
			t.allowances[s] = rate.NewLimiter(rate.Limit(s.perMinute)/60, s.perMinute)
		}
		t.allowances[s].Reserve()
	}
}
