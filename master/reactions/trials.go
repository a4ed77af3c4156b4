package reactions

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/simulation"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

// trials holds the dry site on which events are tried, one at a time. The first trial makes it.
type trials struct {
	mu      sync.Mutex
	site    *reactor.Site
	effects reactor.Effects
}

// Try returns what the rules in force would do about an event.
func (s *Service) Try(ctx context.Context, event wire.TrialEvent) (rows value.Box, err error) {
	var grains *value.Dict
	// The rules are in force only once the writer's loop has begun.
	inForce, err := store.Decide(s.store, func(tx *store.Tx) (*rules.Set, error) {
		if known := tx.Minions.Get(event.Minion); known != nil {
			grains = known.Grains
		} else if event.Minion != "" && tx.Accepted(event.Minion) == "" {
			return nil, fmt.Errorf("%q is not an accepted minion", event.Minion)
		}
		return s.Rules(), nil
	})
	if err != nil {
		return rows, err
	}
	s.trials.mu.Lock()
	defer s.trials.mu.Unlock()
	if s.trials.site == nil {
		if s.trials.site, err = s.drySite(s.trials.effects.Add); err != nil {
			return rows, err
		}
	}
	trial := reactor.NewTrial(s.trials.site, inForce.All(), &s.trials.effects)
	return value.Box{V: trial.Alone(ctx, reactor.NewEvent(event.Tag, event.Data, event.Minion, time.Now()), grains)}, nil
}

// drySite returns a site that reads the master's own tree.
func (s *Service) drySite(effect func(wire.Call)) (*reactor.Site, error) {
	simulated, err := simulation.NewSite(s.config, s.log, simulation.Dry{Effect: effect, Live: s.host})
	if err != nil {
		return nil, err
	}
	site, err := DrySite(simulated)
	if err != nil {
		return nil, err
	}
	site.Files = s.host.Files
	return site, nil
}
