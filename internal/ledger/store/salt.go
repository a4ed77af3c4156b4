package store

import "github.com/natronhq/natron/internal/ledger/record"

// SaltTables hold what a master needs for Salt's minions beside their keys. Rows are never changed in place.
type SaltTables struct {
	saltIdentity Live[record.SaltIdentity]
}

const saltIdentityKey = "identity"

func (t *SaltTables) tables() map[string]table {
	return map[string]table{"salt.identity": &t.saltIdentity}
}

// SaltIdentity returns the master's key for Salt's minions, or nil if it has never served them.
func (t *SaltTables) SaltIdentity() *record.SaltIdentity { return t.saltIdentity.Get(saltIdentityKey) }

func (s *State) foldSalt(r *record.Record) {
	if identity, ok := r.Body.(*record.SaltIdentity); ok {
		s.saltIdentity.put(saltIdentityKey, identity)
	}
}
