package views

import (
	"context"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Requests about minions and their keys.
const (
	// ShowMinionMethod returns an accepted minion, or nil.
	ShowMinionMethod wire.Method[string, *MinionDetail] = "fleet.minion"
	// RefusedKeysMethod returns the denied keys and then the rejected ones, each by id.
	RefusedKeysMethod wire.Method[wire.Nothing, []RefusedKey] = "fleet.refused"
)

// MinionDetail is an accepted minion. Version is empty and Grains nil until it has reported its grains.
type MinionDetail struct {
	wire.FleetMinion
	Version string
	// Grains are masked. GrainsSince is since when the master has had them as they are, by the wall clock, or 0 if that
	// is not known.
	Grains      value.Box
	GrainsSince int64
}

// RefusedKey is a key that is "rejected", or "denied" because its id has another.
type RefusedKey struct {
	ID, Public, State string
}

// ShowMinion returns what the master knows of one minion. It sends no job.
func (s *Service) ShowMinion(_ context.Context, id string) (detail *MinionDetail, err error) {
	addresses, err := s.addresses()
	if err != nil {
		return nil, err
	}
	err = s.store.View(func(state *store.State) {
		if state.Accepted(id) == "" {
			return
		}
		detail = &MinionDetail{FleetMinion: s.fleetMinion(state, id, addresses)}
		if known := state.Minions.Get(id); known != nil {
			detail.Grains.V, detail.GrainsSince = value.Mask(value.From(known.Grains)), state.Clock.Wall(known.Time)
			if version := known.Grains.Get(detail.Kind + "version"); version != nil { // natronversion or saltversion
				detail.Version = oneLine(version)
			}
		}
	})
	return detail, err
}

func (s *Service) fleetMinion(state *store.State, id string, addresses map[wire.Caller]string) wire.FleetMinion {
	public := state.Accepted(id)
	row := wire.FleetMinion{ID: id, Connected: s.jobs.Connected(state, id), Address: addresses[wire.MinionCaller(id, public)], Kind: wire.KeyKind(public)}
	if known := state.Minions.Get(id); known != nil {
		row.OS = osLabel(known.Grains)
	}
	return row
}

// RefusedKeys returns the keys that are neither accepted nor pending.
func (s *Service) RefusedKeys(context.Context, wire.Nothing) (keys []RefusedKey, err error) {
	err = s.store.View(func(state *store.State) {
		for _, id := range state.Denied.Keys() {
			keys = append(keys, RefusedKey{ID: id, Public: state.Denied.Get(id).Public, State: "denied"})
		}
		for _, id := range state.Keys.Keys() {
			if key := state.Keys.Get(id); key.State == record.Rejected {
				keys = append(keys, RefusedKey{ID: id, Public: key.Public, State: "rejected"})
			}
		}
	})
	return keys, err
}
