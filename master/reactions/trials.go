package reactions

import (
	"cmp"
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
	trial.CheckTarget = s.checkTarget
	outcomes := trial.Alone(ctx, reactor.NewEvent(event.Tag, event.Data, event.Minion, time.Now()), grains)
	return value.Box{V: outcomes}, s.store.View(func(state *store.State) { markPaused(state, outcomes) })
}

func (s *Service) checkTarget(spec wire.Spec) (err error) {
	s.jobs.ResolveTarget(&spec)
	stopped := s.store.View(func(state *store.State) { _, err = s.jobs.CheckedTargets(state, spec) })
	return cmp.Or(stopped, err)
}

// markPaused gives a state to each row of a trial whose reaction a pause would hold, or a mute drop.
func markPaused(state *store.State, outcomes *value.List) {
	for _, item := range outcomes.Items {
		row := item.(*value.Dict)
		rule, key := row.Str("rule"), row.Str("key")
		if pause := cmp.Or(state.RulePause(rule, key), state.MasterPause()); pause != nil && row.Get("matched") == true {
			row.Set("state", pause.State())
		}
	}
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
