package runners

import (
	"context"
	"fmt"
	"strconv"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/reactor"
)

// maxDismissed is the most failed reactions that one commit dismisses.
const maxDismissed = 1000

type reactorDismissArgs struct {
	Reactions fn.Names `arg:"reactions,required" doc:"Ids of failed reactions, at most 1,000."`
}

func reactorDismiss(_ context.Context, env *Env, a reactorDismissArgs) (*value.Dict, error) {
	if len(a.Reactions) == 0 || len(a.Reactions) > maxDismissed {
		return nil, fmt.Errorf("reactions lists %d ids, want 1 to %d", len(a.Reactions), maxDismissed)
	}
	var ids []uint64
	for _, text := range a.Reactions {
		id, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the id is %.40q, want a number from natron rules failed", text)
		}
		ids = append(ids, id)
	}
	var dismissed int
	err := env.Commit(func(tx *store.Tx) (err error) {
		dismissed, err = reactor.Dismiss(tx, ids, env.User, env.Effect)
		return err
	})
	return value.NewDict("dismissed", dismissed), err
}
