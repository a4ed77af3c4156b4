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
	return wire.Nothing{}, s.RevokeIf(caller, func(*store.Tx) error { return nil })
}

// RevokeIf is Revoke with a check in the same commit, whose error keeps the key.
func (s *Service) RevokeIf(caller wire.Caller, check func(*store.Tx) error) error {
	if !s.options.AllowRevoke {
		return errors.New("the master keeps the key, because it has allow_minion_key_revoke: False")
	}
	return s.store.Do(func(tx *store.Tx) error {
		if err := tx.CheckMinion(caller); err != nil {
			return err
		}
		if err := check(tx); err != nil {
			return err
		}
		key := &record.Key{ID: caller.Minion(), Public: caller.Key(), State: record.Deleted}
		s.revoked = key
		tx.Append(record.Cause{}, key)
		return nil
	})
}
