//go:build integration && linux

package chaos

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// hostileRules is the number of generated rules that a site has.
const hostileRules = 100

// sendHostile sends generated events to generated rules, as a command and from minions, and waits for the reactions. It
// starts no outage, so all other work must go on as if nothing had happened.
func (f *fault) sendHostile() error {
	const events = 12
	f.announce(f.leader)
	ctx, cancel := context.WithTimeout(context.Background(), maxWait)
	defer cancel()
	g, c := newGenerator(f.Uint64(), false), &commander{load: f.load}
	for range events {
		tag, data := hostileTag(f.IntN(hostileRules)), g.data()
		if f.IntN(3) == 0 {
			_ = f.sendFrom(ctx, f.minions[f.IntN(len(f.minions))], tag, data) // it may be down, or refuse
			continue
		}
		item := wire.Item{Event: &wire.Event{Tag: tag, Data: value.Box{V: data}}}
		if _, err := insist(ctx, c, wire.Send, batchOf(item)); err != nil {
			return fmt.Errorf("the event %s was neither stored nor refused: %w", tag, err)
		}
	}
	return eventually(maxWait, func() error {
		status, err := insist(ctx, c, wire.RuleStatus, wire.Nothing{})
		if err != nil {
			return err
		}
		return busyRule(status, "waiting")
	})
}
