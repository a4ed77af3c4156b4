package requests

import (
	"crypto/aes"
	"crypto/rsa"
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
	// lastFrom is where it was last found by trying every key. The mutex of minions guards it.
	lastFrom netip.AddrPort
}

// minions holds the keys of the accepted ones, so that a request is opened without waiting for the store's writer.
type minions struct {
	mu   sync.RWMutex
	byID map[string]*minion
	// recent holds each minion by its lastFrom, and by that address with port 0. Some releases keep one connection, which tells
	// minions behind one address apart, and others make a new one for each request.
	recent map[netip.AddrPort]*minion
}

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
	if old := t.byID[id]; old != nil {
		t.forget(old)
	}
	if !wire.IsSaltKey(public) {
		delete(t.byID, id)
		return
	}
	if t.byID == nil {
		t.byID, t.recent = map[string]*minion{}, map[netip.AddrPort]*minion{}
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
	} else if sender = t.likelySender(sealed, netip.AddrPortFrom(m.Remote, m.RemotePort)); sender != nil {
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
func (t *minions) likelySender(sealed []byte, from netip.AddrPort) *minion {
	m := t.recentSender(sealed, from)
	if m == nil {
		if m = t.tryEveryKey(sealed); m != nil {
			t.remember(m, from)
		}
	}
	return m
}

func anyPort(from netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(from.Addr(), 0) }

func (t *minions) recentSender(sealed []byte, from netip.AddrPort) *minion {
	var scratch [aes.BlockSize]byte
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, place := range []netip.AddrPort{from, anyPort(from)} {
		if m := t.recent[place]; m != nil && m.keys.AES.MayOpen(sealed, &scratch) {
			return m
		}
	}
	return nil
}

func (t *minions) tryEveryKey(sealed []byte) *minion {
	var scratch [aes.BlockSize]byte
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, m := range t.byID {
		if m.keys.AES.MayOpen(sealed, &scratch) {
			return m
		}
	}
	return nil
}

func (t *minions) remember(m *minion, from netip.AddrPort) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[m.caller.Minion()] != m { // its key was deleted just now
		return
	}
	t.forget(m)
	m.lastFrom = from
	t.recent[from], t.recent[anyPort(from)] = m, m
}

func (t *minions) forget(m *minion) {
	for _, place := range []netip.AddrPort{m.lastFrom, anyPort(m.lastFrom)} {
		if t.recent[place] == m {
			delete(t.recent, place)
		}
	}
}
