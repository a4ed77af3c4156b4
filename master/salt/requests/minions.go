package requests

import (
	"context"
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
	recent   map[netip.AddrPort]*minion
	searches *searchLimit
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
func (t *minions) open(ctx context.Context, m Message, version int64) (sender *minion, key *crypt.Key, plain []byte, err error) {
	sealed := []byte(m.Envelope.Str("load"))
	if version >= sessionVersion {
		if sender = t.get(m.Envelope.Str("id")); sender != nil {
			key = sender.keys.Session
		}
	} else if sender, err = t.likelySender(ctx, trial{sealed: sealed}, netip.AddrPortFrom(m.Remote, m.RemotePort)); sender != nil {
		key = sender.keys.AES
	}
	if sender == nil {
		return nil, nil, nil, err
	}
	if plain, err = key.Open(sealed); err != nil {
		t.searches.noteFailure(m.Remote) // a beginning that fits may have been copied
		return nil, nil, nil, nil
	}
	return sender, key, plain, nil
}

// trial is a ciphertext on which keys are tried.
type trial struct {
	sealed []byte
	// session is set if it may also be under a session key.
	session bool
}

func (t trial) fits(m *minion, scratch *[aes.BlockSize]byte) bool {
	return m.keys.AES.MayOpen(t.sealed, scratch) || t.session && m.keys.Session.MayOpen(t.sealed, scratch)
}

// likelySender returns the minion whose key fits the beginning of a request that names no sender, or nil.
func (t *minions) likelySender(ctx context.Context, request trial, from netip.AddrPort) (*minion, error) {
	if m := t.recentSender(request, from); m != nil {
		return m, nil
	}
	keys := t.count()
	if keys == 0 {
		return nil, nil
	}
	if err := t.searches.wait(ctx, from.Addr(), keys); err != nil {
		return nil, err
	}
	m := t.tryEveryKey(request)
	if m == nil {
		t.searches.noteFailure(from.Addr())
	} else {
		t.remember(m, from)
	}
	return m, nil
}

func (t *minions) count() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.byID)
}

func anyPort(from netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(from.Addr(), 0) }

func (t *minions) recentSender(request trial, from netip.AddrPort) *minion {
	var scratch [aes.BlockSize]byte
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, place := range []netip.AddrPort{from, anyPort(from)} {
		if m := t.recent[place]; m != nil && request.fits(m, &scratch) {
			return m
		}
	}
	return nil
}

func (t *minions) tryEveryKey(request trial) *minion {
	var scratch [aes.BlockSize]byte
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, m := range t.byID {
		if request.fits(m, &scratch) {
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
