package store

import (
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// APITables hold who may use the HTTP API, and which webhooks have been delivered.
type APITables struct {
	// Tokens and Logins are by hash, and Deliveries by id.
	Tokens     Live[wire.Credential]
	Logins     Archive[wire.Credential]
	Deliveries Archive[record.Delivery]
	// expiries names the rows of those three, in the order in which their times pass.
	expiries Archive[expiry]
}

type expiry struct {
	Time int64  `cbor:"1,keyasint"`
	Key  string `cbor:"2,keyasint"`
	// Delivery is false for a credential.
	Delivery bool `cbor:"3,keyasint,omitempty"`
}

func (t *APITables) tables() map[string]table {
	return map[string]table{"api.tokens": &t.Tokens, "api.logins": &t.Logins, "api.deliveries": &t.Deliveries, "api.lapses": &t.expiries}
}

// Credential returns the login or API token of a hash if it is valid at a time, and else nil.
func (t *APITables) Credential(hash string, now int64) *wire.Credential {
	found := t.Tokens.Get(hash)
	if found == nil && hash != "" {
		found = t.Logins.Get(hash)
	}
	if !found.ValidAt(now) || found.Suspended {
		return nil
	}
	return found
}

// HasExpired reports whether an APIExpire record would find something to forget.
func (t *APITables) HasExpired(now int64) bool {
	for _, first := range t.expiries.Scan("", false) {
		return first.Time <= now
	}
	return false
}

func (t *APITables) addExpiry(l *expiry) { t.expiries.put(SeqKey(uint64(l.Time))+l.Key, l) }

func (t *APITables) forgetCredential(hash string) {
	t.Tokens.delete(hash)
	t.Logins.delete(hash)
}

// suspendCredentials keeps the API tokens, which can be resumed, and forgets the logins, which are simply made again.
func (t *APITables) suspendCredentials() {
	for hash, token := range t.Tokens.All() {
		suspended := *token
		suspended.Suspended = true
		t.Tokens.put(hash, &suspended)
	}
	for hash := range t.Logins.Scan("", false) {
		t.Logins.delete(hash)
	}
}

func (s *State) foldAPI(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Granted:
		c := &body.Credential
		if c.Token {
			s.Tokens.put(c.Hash, c)
		} else {
			s.Logins.put(c.Hash, c)
		}
		if c.Expire != 0 {
			s.addExpiry(&expiry{Time: c.Expire, Key: c.Hash})
		}
	case *record.Revoked:
		for _, hash := range body.Hashes {
			s.forgetCredential(hash)
		}
	case *record.Restored:
		if body.Suspend {
			s.suspendCredentials()
		}
	case *record.Delivery:
		s.Deliveries.put(body.ID, body)
		s.addExpiry(&expiry{Time: body.Until, Key: body.ID, Delivery: true})
	case *record.APIExpire:
		rows := 0
		for key, due := range s.expiries.Scan("", false) {
			rows++
			if due.Time > r.Time || rows > sweepRows {
				break
			}
			s.expiries.delete(key)
			if !due.Delivery {
				s.forgetCredential(due.Key)
			} else if last := s.Deliveries.Get(due.Key); last != nil && last.Until <= r.Time {
				s.Deliveries.delete(due.Key)
			}
		}
	}
}
