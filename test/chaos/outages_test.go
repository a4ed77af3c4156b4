//go:build integration && linux

package chaos

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// recoveryTime is the longest that a fault explains a minion's silence after its end.
const recoveryTime = 30 * time.Second

// hit announces a fault that takes hosts out of service, and begins an outage for each minion that depends on one: all do
// on the leader, and on a follower those that are connected to it.
func (f *fault) hit(victims ...*host) (err error) {
	f.announce(victims...)
	leader, _ := f.site.leader()
	for _, h := range victims {
		switch {
		case slices.Contains(f.minions, h):
			f.touch(h)
		case h == leader:
			f.touch(f.minions...)
		default:
			connected, failure := h.connected(f.minions)
			f.touch(connected...)
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (f *fault) touch(minions ...*host) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.outages == nil {
		f.outages = map[*host]int{}
	}
	for _, h := range minions {
		if _, touched := f.outages[h]; !touched {
			f.outages[h] = len(f.seen.outages)
			f.seen.outages = append(f.seen.outages, outage{minion: h.name, killed: f.name == killedMinion, from: f.seq})
		}
	}
}

// awaitRecovery has each outage of a fault that is over end as soon as its minion answers a ping. It does not wait for that.
func (f *fault) awaitRecovery() {
	if _, since := f.site.leader(); f.minion == nil && f.outages != nil && since.After(f.began) {
		f.touch(f.minions...) // a fault on a follower has brought an election
	}
	for h, index := range f.outages {
		f.senders.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), recoveryTime)
			defer cancel()
			_ = f.ping(ctx, h) // the outage ends either way
			_, seq := f.commits()
			f.mu.Lock()
			defer f.mu.Unlock()
			f.seen.outages[index].to = seq
		})
	}
}

// ping returns once a ping of a minion has a verdict.
func (l *load) ping(ctx context.Context, h *host) error {
	c := &commander{load: l}
	jid, err := c.submit(ctx, wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, Target: value.Box{V: h.name}, TTL: recoveryTime})
	if err == nil {
		_, err = c.await(ctx, jid)
	}
	return err
}
