package requests

import (
	"crypto/aes"
	"crypto/rsa"
	"hash/maphash"
	"net/netip"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/crypt"
)

// identity is the master's record.SaltIdentity, parsed.
type identity struct {
	*record.SaltIdentity
	key *rsa.PrivateKey
}

// minion is one of Salt's minions whose key is accepted.
type minion struct {
	caller  wire.Caller
	keys    crypt.MinionKeys
	signIns *rate.Limiter
	// usual is the environments that the minion is taken to be configured with, or nil.
	usual atomic.Pointer[environments]
}

// minions holds the keys of the accepted ones, so that a request is opened without waiting for the store's writer.
type minions struct {
	mu   sync.RWMutex
	byID map[string]*minion
	// recent holds, by a hash of an address, who last sent from there.
	recent [1 << 13]atomic.Pointer[minion]
}

var addressSeed = maphash.MakeSeed()

// Observe keeps the minions' keys in step with the log.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead, *record.SaltIdentity:
		s.loadKeys(tx.State)
	case *record.Key:
		if master := s.identity.Load(); master != nil {
			s.minions.update(master.Secret, body.ID, tx.Accepted(body.ID))
		}
	}
}

func (s *Service) loadKeys(state *store.State) {
	stored := state.SaltIdentity()
	if stored == nil {
		return
	}
	key, err := crypt.ParsePrivate(stored.PrivateKey)
	if err != nil {
		s.log.Error("the master's key for Salt's minions cannot be read", "cause", err)
		return
	}
	for id := range state.Keys.All() {
		s.minions.update(stored.Secret, id, state.Accepted(id))
	}
	s.identity.Store(&identity{stored, key})
}

// update notes the accepted public key of an id, which is "" if there is none.
func (t *minions) update(secret []byte, id, public string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !wire.IsSaltKey(public) {
		delete(t.byID, id)
		return
	}
	if t.byID == nil {
		t.byID = map[string]*minion{}
	}
	t.byID[id] = &minion{
		caller: wire.MinionCaller(id, public), keys: crypt.Derive(secret, id, public), signIns: rate.NewLimiter(minionRate, minionBurst),
	}
}

func (t *minions) get(id string) *minion {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byID[id]
}

// open returns the minion whose key opens a request, that key and the plain text, or else nothing.
func (t *minions) open(m Message, version int64) (*minion, *crypt.Key, []byte) {
	sealed := []byte(m.Envelope.Str("load"))
	var sender *minion
	var key *crypt.Key
	if version >= sessionVersion {
		if sender = t.get(m.Envelope.Str("id")); sender != nil {
			key = sender.keys.Session
		}
	} else if sender = t.likelySender(sealed, m.Remote); sender != nil {
		key = sender.keys.AES
	}
	if sender == nil {
		return nil, nil, nil
	}
	plain, err := key.Open(sealed)
	if err != nil {
		return nil, nil, nil
	}
	return sender, key, plain
}

// likelySender returns the minion whose key fits the beginning of a request that names no sender.
func (t *minions) likelySender(sealed []byte, remote netip.Addr) *minion {
	var scratch [aes.BlockSize]byte
	recent := &t.recent[maphash.Comparable(addressSeed, remote)%uint64(len(t.recent))]
	t.mu.RLock()
	defer t.mu.RUnlock()
	if m := recent.Load(); m != nil && t.byID[m.caller.Minion()] == m && m.keys.AES.MayOpen(sealed, &scratch) {
		return m
	}
	for _, m := range t.byID {
		if m.keys.AES.MayOpen(sealed, &scratch) {
			recent.Store(m)
			return m
		}
	}
	return nil
}
