package keys

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// ExportSalt gives an operator the keys that Salt's master needs.
func (s *Service) ExportSalt(_ context.Context, caller wire.Caller, _ wire.Nothing) (wire.SaltKeys, error) {
	if !caller.IsOperator() {
		return wire.SaltKeys{}, wire.ErrNotAllowed
	}
	return store.Decide(s.store, func(tx *store.Tx) (wire.SaltKeys, error) {
		identity := tx.SaltIdentity()
		if identity == nil {
			return wire.SaltKeys{}, errors.New("this master has no keys for Salt, since it has never run with salt_protocol: True")
		}
		keys := wire.SaltKeys{PrivateKey: identity.PrivateKey, PublicKey: identity.PublicKey, Minions: map[string]map[string]string{}}
		for _, id := range tx.Keys.Keys() {
			key := tx.Keys.Get(id)
			state := string(key.State)
			switch {
			case wire.IsSaltKey(key.Public):
				if keys.Minions[state] == nil {
					keys.Minions[state] = map[string]string{}
				}
				keys.Minions[state][id] = key.Public
			case key.State == record.Accepted:
				keys.Natron = append(keys.Natron, id)
			}
		}
		return keys, nil
	})
}
