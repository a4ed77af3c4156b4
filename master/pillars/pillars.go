// Package pillars compiles minions' pillar, and stores the last of each for targets.
package pillars

import (
	"context"
	goruntime "runtime"

	"golang.org/x/sync/semaphore"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// Service compiles pillar for minions.
type Service struct {
	compiler  *pillar.Compiler
	store     *store.Store
	compiling *semaphore.Weighted
}

// New returns the service for one term.
func New(compiler *pillar.Compiler, st *store.Store) *Service {
	// Templates may wait for programs, so more are rendered at once than there are processors.
	compiling := semaphore.NewWeighted(int64(8 * goruntime.GOMAXPROCS(0)))
	return &Service{compiler: compiler, store: st, compiling: compiling}
}

// Compile compiles a minion's pillar. Targets see it before the minion does, unless it has errors and they have an
// earlier one: a broken file must not change whom "not I@tier:live" selects.
func (s *Service) Compile(ctx context.Context, caller wire.Caller, order runtime.PillarOrder) (*value.Dict, error) {
	if !caller.IsMinion() {
		return nil, wire.ErrNotAllowed
	}
	if err := wire.CheckValue("the grains", order.Grains, wire.MaxEvent); err != nil {
		return nil, err
	}
	if err := s.compiling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	compiled, err := s.compiler.Compile(ctx, pillar.Request{ID: caller.Minion(), Grains: order.Grains, Pillarenv: order.Pillarenv, Saltenv: order.Saltenv})
	s.compiling.Release(1)
	if err != nil {
		return nil, err
	}
	if err := wire.CheckValue("the pillar", compiled, wire.MaxReturn); err != nil || !order.Usual {
		return compiled, err
	}
	var last *value.Dict
	if err := s.store.View(func(state *store.State) { last = state.Describe(caller.Minion()).Pillar }); err != nil {
		return nil, err
	}
	if last != nil && compiled.Has(pillar.ErrorsKey) || wire.SameStored(last.Clone(), compiled) {
		return compiled, nil
	}
	return compiled, s.store.Do(func(tx *store.Tx) error {
		if err := tx.CheckMinion(caller); err != nil {
			return err
		}
		tx.AppendRecord(&record.Record{Sender: caller.Minion(), Body: &record.Pillar{Pillar: compiled}})
		return nil
	})
}
