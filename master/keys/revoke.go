package keys

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// revokeGrace is how long a minion that has given up its key stays connected, so that it gets the answer. Its requests
// are refused meanwhile.
const revokeGrace = time.Second

// Revoke deletes the key of the minion that asks.
func (s *Service) Revoke(_ context.Context, caller wire.Caller, _ wire.Nothing) (wire.Nothing, error) {
	if !s.options.AllowRevoke {
		return wire.Nothing{}, errors.New("the master keeps the key, because it has allow_minion_key_revoke: False")
	}
	return store.Decide(s.store, func(tx *store.Tx) (wire.Nothing, error) {
		if err := tx.CheckMinion(caller); err != nil {
			return wire.Nothing{}, err
		}
		key := &record.Key{ID: caller.Minion(), Public: caller.Key(), State: record.Deleted}
		s.revoked = key
		tx.Append(record.Cause{}, key)
		return wire.Nothing{}, nil
	})
}
