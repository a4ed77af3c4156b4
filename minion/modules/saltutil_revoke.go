package modules

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// RevokeMethod has a master delete the key of the minion that asks.
const RevokeMethod wire.Method[wire.Nothing, wire.Nothing] = "key.revoke"

// revokeTime limits the wait for the answer. If that is lost, the minion has no key to ask again with.
const revokeTime = 30 * time.Second

type revokeArgs struct {
	_ fn.Lacks `arg:"preserve_minion_cache"`
}

func saltutilRevokeAuth(ctx context.Context, env *runtime.Env, _ revokeArgs) (bool, error) {
	if env.Master == nil {
		return false, errors.New("there is no master that holds a key of this minion")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, revokeTime, errors.New("the master did not answer; salt-key shows whether it has deleted the key"))
	defer cancel()
	_, err := runtime.AskMaster(ctx, env.Master, RevokeMethod, wire.Nothing{})
	return err == nil, err
}
