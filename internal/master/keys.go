package master

import (
	"context"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
)

// Admit decides on a minion that has proved its key, and records the sign-in.
func (m *master) Admit(_ context.Context, minion bus.Peer) (admitted bool) {
	err := m.Store.Do(func(tx *store.Tx) error {
		key := tx.Keys.Get(minion.Minion)
		if key == nil || key.State == record.Pending && key.Public == minion.Key && m.Config.AutoAccept {
			key = &record.Key{ID: minion.Minion, Public: minion.Key, State: record.Pending}
			if m.Config.AutoAccept {
				key.State = record.Accepted
			}
			tx.Append(record.Cause{}, key)
		}
		act := map[record.KeyState]string{record.Accepted: "accept", record.Pending: "pend", record.Rejected: "reject"}[key.State]
		if key.Public != minion.Key {
			act = "denied"
			tx.After(func() {
				m.options.Log.Warn("a minion was refused: its id has another key; delete that one if the minion was reinstalled", "id", minion.Minion)
			})
		}
		admitted = act == "accept"
		tx.Append(record.Cause{}, &record.Event{Name: "salt/auth", Fields: value.NewDict(
			"result", admitted || act == "pend", "act", act, "id", minion.Minion, "pub", minion.Key)})
		return nil
	})
	return err == nil && admitted
}

// Accepted reports whether a connection's key is still the accepted one of its id.
func (m *master) Accepted(minion bus.Peer) (accepted bool) {
	err := m.Store.View(func(s *store.State) { accepted = s.Accepted(minion.Minion) == minion.Key })
	return err == nil && accepted
}

// observeKeys cuts off a minion whose key is no longer accepted, and no other.
func (m *master) observeKeys(tx *store.Tx, r *record.Record) {
	if key, ok := r.Body.(*record.Key); ok && (key.State == record.Deleted || key.State == record.Rejected) {
		tx.After(func() {
			go func() {
				if err := m.bus.Disconnect(bus.Peer{Minion: key.ID, Key: key.Public}); err != nil {
					m.options.Log.Error("cannot disconnect a minion", "id", key.ID, "cause", err)
				}
			}()
		})
	}
}
