package pillars

import (
	"log/slog"
	goruntime "runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
)

// CompileImported returns a proposal that has pillar compiled for the minions that were taken over from Salt's master. They
// keep running with the pillar that they have, so they may not ask for days. Salt's cached pillar is not used, since nothing
// in it says what is a secret.
func (s *Service) CompileImported(group *tasks.Group, log *slog.Logger) func(*store.Tx) {
	return func(tx *store.Tx) {
		if tx.SaltIdentity() == nil {
			return
		}
		ids := slices.DeleteFunc(tx.Keys.Keys(), func(id string) bool { return !tx.AwaitsPillar(id) })
		compileAll := func() {
			var workers errgroup.Group
			workers.SetLimit(4 * goruntime.GOMAXPROCS(0))
			for _, id := range ids {
				workers.Go(func() error { return s.compileImported(group, log, id) })
			}
			_ = workers.Wait() // they fail only when the term ends, and the next leader goes on
		}
		tx.After(func() { group.Go("pillar of imported minions", compileAll) })
	}
}

func (s *Service) compileImported(group *tasks.Group, log *slog.Logger, id string) error {
	ctx := group.Context()
	grains := value.NewDict("id", id)
	err := s.store.View(func(state *store.State) {
		if known := state.Minions.Get(id); known != nil {
			grains = known.Grains.DeepCopy()
		}
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	compiled, err := s.compiler.Compile(ctx, pillar.Request{ID: id, Grains: grains})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		err = wire.CheckValue("the pillar", compiled, wire.MaxReturn)
	}
	if err != nil {
		compiled = value.NewDict(pillar.ErrorsKey, value.NewList(err.Error()))
	}
	if compiled.Has(pillar.ErrorsKey) {
		log.Error("a minion's pillar has errors, so pillar targets may miss it until it runs saltutil.refresh_pillar",
			"id", id, "errors", value.Str(value.Mask(compiled.Get(pillar.ErrorsKey))))
	}
	return s.store.Do(func(tx *store.Tx) error {
		if tx.AwaitsPillar(id) {
			tx.AppendRecord(&record.Record{Sender: id, Body: &record.Pillar{Pillar: compiled}})
		}
		return nil
	})
}
