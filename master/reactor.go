package master

import (
	"context"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/runners"
)

func (m *master) wireReactor() error {
	configured, err := reactor.ReadRules(m.Config.Files)
	if err != nil {
		return err
	}
	site, err := reactionSite(m.Master, m.Host)
	if err != nil {
		return err
	}
	r := &reactor.Reactor{Context: m.ctx, Configured: configured, Site: site, Store: m.Store, Jobs: m.dispatcher(), Log: m.options.Log}
	// A master that comes to lead long after it started begins with the rules as they are now. Watch reports a broken edit.
	reread := func(_ *store.Tx, rec *record.Record) {
		if _, leads := rec.Body.(*record.Lead); leads && (m.cluster != nil || m.terms > 1) {
			if files, err := config.Load(m.Config.Dir, "master"); err == nil {
				if edited, err := reactor.ReadRules(files); err == nil {
					r.Configured = edited
				}
			}
		}
	}
	m.Rules, m.observers = r.Rules, append(m.observers, reread, r.Observe)
	m.Store.Go(func(tx *store.Tx) { tx.After(func() { go r.Watch(m.Config.Dir, r.Configured) }) })

	bus.Handle(m.bus, wire.RuleStatus, bus.Commands, func(context.Context, bus.Peer, wire.Nothing) (value.Box, error) {
		return store.Decide(m.Store, func(tx *store.Tx) (value.Box, error) { return value.Box{V: r.Status(tx)}, nil })
	})
	bus.Handle(m.bus, wire.RuleRetry, bus.Commands, func(_ context.Context, _ bus.Peer, retry wire.ReactionRetry) (uint64, error) {
		return store.Decide(m.Store, func(tx *store.Tx) (uint64, error) { return r.Retry(tx, retry) })
	})
	bus.Handle(m.bus, wire.RuleFailures, bus.Commands, func(_ context.Context, _ bus.Peer, count int) (rows value.Box, err error) {
		err = m.Store.View(func(state *store.State) { rows.V = reactor.Failures(state, count) })
		return rows, err
	})
	bus.Handle(m.bus, wire.RuleGrains, bus.Commands, func(_ context.Context, _ bus.Peer, id string) (grains value.Box, err error) {
		err = m.Store.View(func(state *store.State) {
			if known := state.Minions.Get(id); known != nil {
				grains.V = value.Mask(value.From(known.Grains))
			}
		})
		return grains, err
	})
	return nil
}

// reactionSite returns a site whose jobs are checked against a master's functions, and whose templates run on a host.
func reactionSite(m *runners.Master, templates *modules.Host) (*reactor.Site, error) {
	options, err := config.Section[reactor.Options](m.Config.Files)
	if err == nil && options.RenderTimeout <= 0 {
		err = m.Config.Errorf("reactor_render_timeout", "reactor_render_timeout is 0, want a time such as 60s")
	}
	return &reactor.Site{
		Options: options, Functions: dispatcher{master: m}, Files: templates.Files,
		Renderer: func(ctx context.Context, files fileserver.Source) *render.Renderer {
			env := templates.Env("", "Reactor")
			env.Files = files
			return env.Renderer(ctx)
		},
	}, err
}
