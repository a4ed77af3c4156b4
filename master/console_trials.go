package master

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

// trials tries events, one at a time, on a dry site that the first of them makes.
type trials struct {
	*master
	mu      sync.Mutex
	site    *reactor.Site
	effects reactor.Effects
}

func (t *trials) try(ctx context.Context, _ bus.Peer, event wire.TrialEvent) (rows value.Box, err error) {
	var grains *value.Dict
	// The rules are in force only once the writer's loop has begun.
	inForce, err := store.Decide(t.Store, func(tx *store.Tx) (*rules.Set, error) {
		if known := tx.Minions.Get(event.Minion); known != nil {
			grains = known.Grains
		} else if event.Minion != "" && tx.Accepted(event.Minion) == "" {
			return nil, fmt.Errorf("%q is not an accepted minion", event.Minion)
		}
		return t.Rules(), nil
	})
	if err != nil {
		return rows, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.site == nil {
		if t.site, err = t.drySite(); err != nil {
			return rows, err
		}
	}
	trial := reactor.NewTrial(t.site, inForce.All(), &t.effects)
	return value.Box{V: trial.Alone(ctx, reactor.NewEvent(event.Tag, event.Data, event.Minion, time.Now()), grains)}, nil
}

// drySite returns a site that reads the master's own tree.
func (t *trials) drySite() (*reactor.Site, error) {
	site, err := DrySite(t.Config, t.options.Log, Dry{Effect: t.effects.Add, custom: t.Host.Python})
	if err != nil {
		return nil, err
	}
	site.Files = t.Host.Files
	return site, nil
}
