package runners

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/reactor/thorium"
)

func thoriumRunners() []*Func {
	return []*Func{
		fn.New("thorium.show", "Return Thorium's registers.", thoriumShow, fn.ReadOnly, fn.Atomic),
		fn.New("thorium.clear", "Empty one of Thorium's registers, or all.", thoriumClear, fn.Atomic),
	}
}

func thoriumShow(_ context.Context, env *Env, _ none) (registers *value.Dict, err error) {
	err = env.View(func(state *store.State) { registers = thorium.Registers(state) })
	return registers, err
}

type thoriumClearArgs struct {
	Name string `arg:"name" doc:"The register. Without it, all are emptied."`
}

func thoriumClear(_ context.Context, env *Env, a thoriumClearArgs) (cleared []string, err error) {
	err = env.Commit(func(tx *store.Tx) error {
		var keys []string
		for name := range thorium.Registers(tx.State).All() {
			if name := value.Str(name); a.Name == "" || a.Name == name {
				cleared = append(cleared, name)
				keys = append(keys, thorium.Key(name))
			}
		}
		if keys == nil && a.Name != "" {
			return fmt.Errorf("there is no register %q", a.Name)
		}
		tx.Append(env.Effect, &record.ThoriumClear{Keys: keys})
		return nil
	})
	return cleared, err
}
