package runners

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/target"
)

func matchRunners() []*Func {
	return []*Func{
		fn.New("match.compound_matches", "Return a minion's id under res if it matches a compound target, and else False.", compoundMatches, fn.ReadOnly),
	}
}

type compoundMatchesArgs struct {
	Target string `arg:"expr,required" doc:"The target. Pillar is compared exactly, since minions may call this."`
	Minion string `arg:"minion_id,required" doc:"The minion."`
}

func compoundMatches(_ context.Context, env *Env, a compoundMatchesArgs) (*value.Dict, error) {
	parsed, err := target.ParseExact(a.Target, "compound", env.Jobs.Config.Opts.Dict("nodegroups"))
	if err != nil {
		return nil, err
	}
	var minion target.Minion
	var accepted, awaitsPillar bool
	if err := env.View(func(state *store.State) {
		accepted, awaitsPillar = state.Accepted(a.Minion) != "", state.AwaitsPillar(a.Minion)
		minion = state.Describe(a.Minion)
	}); err != nil {
		return nil, err
	} else if parsed.ReadsPillar && awaitsPillar {
		return nil, fmt.Errorf("the master is still compiling the pillar of %s; try again", a.Minion)
	}
	if matched, err := parsed.Match(minion); !matched || !accepted {
		return value.NewDict("res", false), err
	}
	return value.NewDict("res", a.Minion), nil
}
