package runners

import (
	"context"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
)

func cacheRunners() []*Func {
	return []*Func{
		cacheReader("grains", "Return the grains that minions last reported.", cachedGrains),
		cacheReader("pillar", "Return the pillar last compiled for minions, with its secrets masked.", cachedPillar),
		cacheReader("mine", "Return all that minions have put in the mine.", cachedMine),
		cacheClearer("grains", "Have the connected minions of a target report their grains again.", false, "saltutil.refresh_grains"),
		cacheClearer("pillar", "Compile the pillar of the connected minions of a target again.", false, "saltutil.refresh_pillar"),
		cacheClearer("mine", "Remove what minions have put in the mine.", true, ""),
		cacheClearer("all", "Do what cache.clear_grains, clear_pillar and clear_mine do.", true, "saltutil.refresh_grains"),
		fn.New("cache.clear_mine_func", "Remove one entry of minions from the mine.", cacheClearMineEntry, fn.Repeatable),
	}
}

// What minions wrote is event text to the master's templates.
func cachedGrains(_ *Env, state *store.State, id string) any {
	return value.MarkAll(state.Describe(id).Grains.Clone(), value.Event)
}

func cachedPillar(_ *Env, state *store.State, id string) any {
	return pillar.Shielded(state.Describe(id).Pillar)
}

func cachedMine(_ *Env, state *store.State, id string) any {
	entries := map[string]any{}
	for name, entry := range state.Mine(id) {
		entries[name] = entry.Value.V
	}
	return value.MarkAll(value.From(entries), value.Event)
}

type cacheReadArgs struct {
	Target     any    `arg:"tgt" default:"'*'" doc:"The minions."`
	TargetType string `arg:"tgt_type" default:"glob" doc:"The type of the target."`
}

func cacheReader(name, doc string, read func(*Env, *store.State, string) any) *Func {
	return fn.New("cache."+name, doc, func(_ context.Context, env *Env, a cacheReadArgs) (*value.Dict, error) {
		var wrong error
		chosen := wire.Spec{Target: value.Box{V: a.Target}, TargetType: a.TargetType}
		env.Jobs.Resolve(&chosen)
		found := value.NewDict()
		if err := env.View(func(state *store.State) {
			var ids []string
			ids, wrong = env.Jobs.Targets(state, chosen)
			for _, id := range ids {
				found.Set(id, read(env, state, id))
			}
		}); err != nil {
			return nil, err
		}
		return found, wrong
	}, fn.ReadOnly)
}

type cacheClearArgs struct {
	Target     any    `arg:"tgt,required" doc:"The minions."`
	TargetType string `arg:"tgt_type" default:"glob" doc:"The type of the target."`
}

func cacheClearer(name, doc string, mine bool, refresh string) *Func {
	return fn.New("cache.clear_"+name, doc, func(_ context.Context, env *Env, a cacheClearArgs) (bool, error) {
		return true, a.clear(env, record.Mine{Clear: mine}, refresh)
	}, fn.Repeatable)
}

type cacheClearEntryArgs struct {
	cacheClearArgs
	Name string `arg:"clear_mine_func_flag,required" doc:"The name of the entry."`
}

func cacheClearMineEntry(_ context.Context, env *Env, a cacheClearEntryArgs) (bool, error) {
	return true, a.clear(env, record.Mine{Delete: a.Name}, "")
}

// clear changes the mine, and starts the function that refreshes, if there is one. Grains and pillar are never forgotten:
// the master alone resolves targets, and "not G@tier:live" would select a live minion whose grains it lacked. One that
// is not connected reports both when it comes back.
func (a cacheClearArgs) clear(env *Env, change record.Mine, refresh string) error {
	chosen := wire.Spec{Target: value.Box{V: a.Target}, TargetType: a.TargetType}
	return env.Jobs.Commit(func(tx *store.Tx) error {
		ids, err := env.Jobs.Targets(tx.State, chosen)
		for _, id := range ids {
			if entries := tx.Mine(id); len(change.Apply(entries)) < len(entries) {
				tx.AppendRecord(&record.Record{Sender: id, Cause: env.Effect, Body: &change})
			}
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return !env.Jobs.Connected(tx.State, id) })
		if refresh != "" && len(ids) > 0 {
			spec := wire.Spec{Kind: wire.Local, Target: value.Box{V: value.Strings(ids)}, TargetType: "list", User: env.User, Call: wire.CallOf(refresh, fn.Args{})}
			_, err = env.Jobs.Start(tx, spec, env.Effect, record.Owner{})
		}
		return err
	}, &chosen)
}
