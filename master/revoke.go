package master

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// revokeGrace is how long a minion that has given up its key stays connected, so that it gets the answer. Its requests
// are refused meanwhile.
const revokeGrace = time.Second

// revoke deletes the key of the minion that asks.
func (m *master) revoke(_ context.Context, peer bus.Peer, _ wire.Nothing) (wire.Nothing, error) {
	if !m.fleet.AllowKeyRevoke {
		return wire.Nothing{}, errors.New("the master keeps the key, because it has allow_minion_key_revoke: False")
	}
	return store.Decide(m.Store, func(tx *store.Tx) (wire.Nothing, error) {
		if tx.Accepted(peer.Minion) != peer.Key {
			return wire.Nothing{}, bus.ErrRefused
		}
		key := &record.Key{ID: peer.Minion, Public: peer.Key, State: record.Deleted}
		m.revoked = key
		tx.Append(record.Cause{}, key)
		return wire.Nothing{}, nil
	})
}
