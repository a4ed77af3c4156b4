package rpc

import (
	"log/slog"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/master/events"
)

// Listeners tells the bus which keys may subscribe to events and do nothing else.
type Listeners struct {
	Server *bus.Server
	Events *events.Service
	Log    *slog.Logger
}

// Observe applies a change of the keys after its commit.
func (l Listeners) Observe(tx *store.Tx, r *record.Record) {
	if _, ok := r.Body.(*record.Listener); ok {
		tx.After(func() { l.Set(tx.State) })
	}
}

// Set has the bus let in the listeners that the state has.
func (l Listeners) Set(s *store.State) {
	var keys []string
	for _, listener := range s.Listeners.All() {
		if !listener.Suspended {
			keys = append(keys, listener.Public)
		}
	}
	if err := l.Server.SetListeners(keys, l.Events.Next); err != nil {
		l.Log.Error("cannot disconnect a revoked listener", "cause", err)
	}
}
