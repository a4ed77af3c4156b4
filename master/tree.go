package master

import (
	"bytes"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/runners"
)

// wireTree sets up the file server, pillar and the mine.
func (m *master) wireTree() error {
	m.Tree = runners.Tree{Backends: m.Host.Own.Files, Pillars: m.Host.Own.Pillar}
	// The members fetch git remotes at different moments, and only the leader's copy is sure to follow fileserver.update.
	who := bus.Minions | bus.Commands
	if !slices.Contains(m.Backends.Names, "gitfs") {
		who |= bus.Anywhere
	}
	files := fileserver.Service{Source: m.Backends}
	bus.Handle(m.bus, fileserver.EnvsMethod, who, forAnyone(files.Envs))
	bus.Handle(m.bus, fileserver.EntriesMethod, who, forAnyone(files.Entries))
	bus.Handle(m.bus, fileserver.DescribeMethod, who, forAnyone(files.Describe))
	bus.Handle(m.bus, fileserver.ChunkMethod, who, forAnyone(files.Chunk))
	shared := modules.SharedTreeOptions(m.Config.Files)
	bus.Handle(m.bus, modules.TreeOptionsMethod, bus.Minions, func(context.Context, bus.Peer, wire.Nothing) (*value.Dict, error) {
		return shared, nil
	})
	// Templates may wait for programs, so more are rendered at once than there are processors.
	compiling := semaphore.NewWeighted(int64(8 * runtime.GOMAXPROCS(0)))
	bus.Handle(m.bus, modules.PillarMethod, bus.Minions, func(ctx context.Context, peer bus.Peer, order modules.PillarOrder) (*value.Dict, error) {
		return m.pillarOf(ctx, peer, order, compiling)
	})
	m.Jobs.Pillar = func(state *store.State, minion string) *value.Dict {
		if last := state.Pillars.Get(minion); last != nil {
			return last.Pillar
		}
		return nil
	}
	if err := m.wireMine(); err != nil {
		return err
	}
	m.metrics.watchRemotes(m.Backends.Mirrors, m.Pillars.Mirrors)
	m.Backends.Mirrors.Keep(m.ctx)
	m.Pillars.Mirrors.Keep(m.ctx)
	return nil
}

// forAnyone makes a handler of a call whose answer does not depend on who asks.
func forAnyone[Request, Reply any](call func(context.Context, Request) (Reply, error)) func(context.Context, bus.Peer, Request) (Reply, error) {
	return func(ctx context.Context, _ bus.Peer, request Request) (Reply, error) { return call(ctx, request) }
}

// pillarOf compiles a minion's pillar. Targets see it before the minion does, unless it has errors and they have an
// earlier one: a broken file must not change whom "not I@tier:live" selects.
func (m *master) pillarOf(ctx context.Context, peer bus.Peer, order modules.PillarOrder, compiling *semaphore.Weighted) (*value.Dict, error) {
	if err := wire.CheckValue("the grains", order.Grains, wire.MaxEvent); err != nil {
		return nil, err
	}
	if err := compiling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	compiled, err := m.Pillars.Compile(ctx, pillar.Request{ID: peer.Minion, Grains: order.Grains, Pillarenv: order.Pillarenv, Saltenv: order.Saltenv})
	if compiling.Release(1); err != nil {
		return nil, err
	}
	if err := wire.CheckValue("the pillar", compiled, wire.MaxReturn); err != nil || !order.Usual {
		return compiled, err
	}
	var last *value.Dict
	if err := m.Store.View(func(state *store.State) { last = m.Jobs.Pillar(state, peer.Minion) }); err != nil {
		return nil, err
	}
	if last != nil && compiled.Has(pillar.ErrorsKey) || sameStored(last.Clone(), compiled) {
		return compiled, nil
	}
	return compiled, m.Store.Do(func(tx *store.Tx) error {
		if tx.Accepted(peer.Minion) != peer.Key {
			return bus.ErrRefused
		}
		tx.AppendRecord(&record.Record{Sender: peer.Minion, Body: &record.Pillar{Pillar: compiled}})
		return nil
	})
}

// sameStored reports whether two values would be stored alike, marks and order included.
func sameStored(a, b any) bool {
	first, firstErr := value.Box{V: a}.MarshalBinary()
	second, secondErr := value.Box{V: b}.MarshalBinary()
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
