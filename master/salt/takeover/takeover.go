// Package takeover reads the keys, grains and mine that Salt's master left, and writes the keys back for it. It changes none
// of the files that it reads.
package takeover

import (
	"crypto/rand"
	"fmt"
	"log/slog"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Service takes a fleet over from Salt's master. The methods of a nil Service do nothing.
type Service struct {
	config *config.Master
	store  *store.Store
	log    *slog.Logger
	// identity and minions are what Read has found for Begin. Without an identity there is nothing to commit.
	identity *record.SaltIdentity
	minions  []minion
}

// minion is what Salt's master knew of one minion.
type minion struct {
	key    *record.Key
	grains *value.Dict
	mine   map[string]record.MineEntry
}

// New returns the service for one term.
func New(cfg *config.Master, st *store.Store, log *slog.Logger) *Service {
	return &Service{config: cfg, store: st, log: log}
}

// Read reads Salt's files, unless an earlier leader has. It is called once this member is elected, before the writer starts.
func (s *Service) Read() error {
	if s == nil {
		return nil
	}
	var stored *record.SaltIdentity
	var inUse bool
	if err := s.store.View(func(state *store.State) { stored, inUse = state.SaltIdentity(), hasSaltMinions(state) }); err != nil {
		return err
	}
	pki := pkiOf(s.config)
	found, err := pki.readIdentity()
	if stored != nil {
		if err == nil && (found == nil || found.PrivateKey == stored.PrivateKey) {
			return nil
		}
		// A key that this master made gives way to Salt's while no minion depends on it: pki_dir may have been wrong at the
		// first start, or another member may have led.
		if !stored.Generated || inUse {
			if found != nil {
				s.log.Warn("pki_dir holds another key than the one with which this master serves Salt's minions, and is not read", "folder", pki.dir)
			}
			return nil
		}
	}
	if err == nil {
		err = s.readFleet(pki, found)
	}
	if err != nil {
		return fmt.Errorf("cannot take over from Salt's master: %w", err)
	}
	return nil
}

// KeyDriverOption says where Salt 3008 keeps its keys.
const KeyDriverOption = "keys.cache_driver"

// CheckKeyDriver refuses the options of a master whose keys are not in files.
func CheckKeyDriver(opts *value.Dict) error {
	if driver := opts.Get(KeyDriverOption); driver != nil && driver != "localfs_key" {
		return fmt.Errorf("%s is %s, and only the files of localfs_key can be read", KeyDriverOption, value.Str(driver))
	}
	return nil
}

// readFleet reads the minions that belong to a key pair, which is nil if Salt has none.
func (s *Service) readFleet(pki pki, identity *record.SaltIdentity) error {
	if err := CheckKeyDriver(s.config.Opts); err != nil {
		return err
	}
	keys, files, err := pki.readKeys(s.log)
	if err != nil {
		return err
	}
	if identity == nil && files > 0 {
		return fmt.Errorf("%s has keys of minions but no %s.pem, and they would refuse a master with a new key", pki.dir, pki.name)
	}
	if identity == nil {
		if identity, err = newIdentity(); err != nil {
			return err
		}
	}
	identity.Secret = make([]byte, 32)
	rand.Read(identity.Secret)
	s.identity = identity
	s.minions = readCache(s.config.SaltDir("cachedir"), keys, s.log)
	return nil
}

func hasSaltMinions(state *store.State) bool {
	for _, key := range state.Keys.All() {
		if key.State == record.Accepted && wire.IsSaltKey(key.Public) {
			return true
		}
	}
	return false
}

// Begin is among a leader's first proposals. It appends what Read has found, which is so committed whole or not at all.
func (s *Service) Begin(tx *store.Tx) {
	if s == nil || s.identity == nil {
		return
	}
	identity, minions := s.identity, s.minions
	s.identity, s.minions = nil, nil
	counts := map[record.KeyState]int{}
	for _, m := range minions {
		id := m.key.ID
		if known := tx.Keys.Get(id); known != nil && (known.State == record.Accepted || m.key.State != record.Accepted) {
			tx.After(func() {
				s.log.Warn("a key of Salt's master is skipped, because this master has one for its id", "id", id)
			})
			continue
		}
		counts[m.key.State]++
		tx.Append(record.Cause{}, m.key)
		if m.grains != nil {
			tx.AppendRecord(&record.Record{Sender: id, Body: &record.Grains{Grains: m.grains}})
		}
		if len(m.mine) > 0 {
			tx.AppendRecord(&record.Record{Sender: id, Body: &record.Mine{Set: m.mine}})
		}
	}
	tx.Append(record.Cause{}, identity)
	tx.After(func() {
		dir := pkiOf(s.config).dir
		if identity.Generated {
			s.log.Warn("found no key of Salt's master, and made a new one for Salt's minions", "folder", dir)
			return
		}
		s.log.Warn("took over the keys of Salt's master", "folder", dir,
			"accepted", counts[record.Accepted], "pending", counts[record.Pending], "rejected", counts[record.Rejected])
	})
}
