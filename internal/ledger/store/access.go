package store

import (
	"sync"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

const keysTable = "keys"

// AccessTables hold who may use the bus, and where subscribers stand. None of it expires.
type AccessTables struct {
	// Keys, Denied, NextKeys and Minions are by minion id.
	Keys     Live[record.Key]
	Denied   Live[record.Denied]
	NextKeys Live[record.NextKey]
	Minions  Live[Minion]
	// Listeners and Bookmarks are by name.
	Listeners Live[record.Listener]
	Bookmarks Live[wire.Bookmark]
	// knownKeys holds, by minion id, the callers that Store.IsAccepted has found accepted. It is read without the lock.
	knownKeys sync.Map
}

func (t *AccessTables) tables() map[string]table {
	return map[string]table{
		keysTable: &t.Keys, "keys.denied": &t.Denied, "minions": &t.Minions, "listeners": &t.Listeners, "bookmarks": &t.Bookmarks,
		"keys.next": &t.NextKeys,
	}
}

// Accepted returns a minion's public key if that is accepted, and else "".
func (t *AccessTables) Accepted(id string) string {
	if key := t.Keys.Get(id); key != nil && key.State == record.Accepted {
		return key.Public
	}
	return ""
}

func (s *State) foldAccess(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Key:
		s.knownKeys.Delete(body.ID)
		s.Keys.set(body.ID, body, body.State != record.Deleted)
		if s.NextKeys.Get(body.ID) != nil {
			s.NextKeys.delete(body.ID)
		}
		if body.State != record.Accepted {
			s.Minions.delete(body.ID)
		}
		if denied := s.Denied.Get(body.ID); denied != nil && denied.Public == body.Public {
			s.Denied.delete(body.ID)
		}
		s.indexMinion(body.ID)
	case *record.Denied:
		s.Denied.set(body.ID, body, body.Public != "")
	case *record.NextKey:
		s.NextKeys.put(body.ID, body)
	case *record.Grains:
		s.Minions.put(r.Sender, &Minion{Grains: body.Grains, Time: r.Time})
		s.indexMinion(r.Sender)
	case *record.Listener:
		s.Listeners.set(body.Name, body, body.Public != "")
	case *record.Restored:
		if body.Suspend {
			for name, listener := range s.Listeners.All() {
				s.Listeners.put(name, &record.Listener{Name: name, Public: listener.Public, Suspended: true})
			}
		}
	case *record.Bookmark:
		mark := body.Bookmark
		if mark.After == r.Seq-1 {
			mark.After = r.Seq // a subscriber is not behind by its own bookmark
		}
		s.Bookmarks.set(body.Name, &mark, !body.Dropped)
	}
}
