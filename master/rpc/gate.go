package rpc

import (
	"context"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/master/keys"
)

// Gate is the master as the bus uses it.
type Gate struct {
	Keys  *keys.Service
	Store *store.Store
	// Reporter tells the other members how this one stands.
	Reporter func() bus.Report
}

// Admit decides on a minion that has proved its key.
func (g Gate) Admit(ctx context.Context, minion bus.Peer) (bool, error) {
	return g.Keys.Admit(ctx, minion.Caller())
}

// Accepted reports whether a connection's key is still the accepted one of its id.
func (g Gate) Accepted(minion bus.Peer) bool { return g.Keys.Accepted(minion.Caller()) }

// Report returns this member's report.
func (g Gate) Report() bus.Report { return g.Reporter() }

// Latest returns the seq of the last record that is committed and folded.
func (g Gate) Latest() uint64 { return g.Store.Latest() }

// Reach waits until a record is folded.
func (g Gate) Reach(ctx context.Context, seq uint64) error { return g.Store.Reach(ctx, seq) }
