// Package keys signs minions in, applies the policy for new keys, disconnects minions whose keys are gone, and announces presence.
package keys

import (
	"log/slog"
	"time"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Options are the part of the master's configuration that is about keys.
type Options struct {
	AutoAccept, AllowRevoke bool
	// AutosignFile and AutorejectFile lie below RootDir.
	RootDir, AutosignFile, AutorejectFile string
	MaxPendingKeys                        int
}

// Service decides on minions' keys. It calls disconnect, in a goroutine, for a key that is no longer accepted.
type Service struct {
	store      *store.Store
	options    Options
	disconnect func(minion wire.Caller) error
	tasks      *tasks.Group
	log        *slog.Logger

	// The rest belongs to the writer's loop.
	refusals refusals
	// revoked is the last deletion of a key that its own minion asked for.
	revoked *record.Key
}

// New returns the service for one term.
func New(st *store.Store, options Options, disconnect func(minion wire.Caller) error, group *tasks.Group, log *slog.Logger) *Service {
	return &Service{store: st, options: options, disconnect: disconnect, tasks: group, log: log, refusals: refusals{}}
}

// Accepted reports whether a connection's key is still the accepted one of its id.
func (s *Service) Accepted(minion wire.Caller) bool { return s.store.IsAccepted(minion) }

// Observe disconnects a minion whose key is no longer accepted, and no other. It also notes the keys that minions vouch for.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	s.noteNextKey(tx, r)
	if denied, ok := r.Body.(*record.Denied); ok && denied.Public == "" {
		delete(s.refusals[denied.ID], "denied")
	}
	key, ok := r.Body.(*record.Key)
	if !ok || key.State != record.Deleted && key.State != record.Rejected {
		return
	}
	if key.State == record.Deleted {
		delete(s.refusals, key.ID)
	}
	if s.revoked != nil && s.revoked.ID == key.ID && s.revoked.Public == key.Public {
		s.revoked = nil
		tx.After(func() { time.AfterFunc(revokeGrace, func() { s.Disconnect(key) }) })
		return
	}
	tx.After(func() { s.Disconnect(key) })
}

// Disconnect closes the connections to this master that were made with a key, if that is gone.
func (s *Service) Disconnect(key *record.Key) {
	if key.State != record.Deleted && key.State != record.Rejected {
		return
	}
	s.tasks.Go("disconnect", func() {
		if err := s.disconnect(wire.MinionCaller(key.ID, key.Public)); err != nil {
			s.log.Error("cannot disconnect a minion", "id", key.ID, "cause", err)
		}
	})
}
