package master

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/runners"
)

// pollTime is the longest that a request waits for news, so that one whose client has gone does not stay.
const pollTime = 30 * time.Second

func (m *master) wireJobs() error {
	m.observers = append(m.observers, m.Jobs.Observe, m.observeKeys)
	bus.Handle(m.bus, wire.Send, bus.Minions|bus.Commands, m.intake)
	bus.Handle(m.bus, wire.Sync, bus.Minions, m.sync)
	bus.Handle(m.bus, modules.RevokeMethod, bus.Minions, m.revoke)
	bus.Handle(m.bus, wire.Submit, bus.Commands, m.submit)
	bus.Handle(m.bus, wire.Await, bus.Commands|bus.Anywhere, m.await)
	bus.Handle(m.bus, wire.Inspect, bus.Commands, m.inspect)
	bus.Handle(m.bus, wire.Preview, bus.Commands, m.preview)
	return nil
}

func (m *master) sync(_ context.Context, peer bus.Peer, pulse wire.Pulse) (wire.Backlog, error) {
	return store.Decide(m.Store, func(tx *store.Tx) (wire.Backlog, error) {
		if tx.Accepted(peer.Minion) != peer.Key {
			return wire.Backlog{}, bus.ErrRefused
		}
		return m.Jobs.Sync(tx, peer.Minion, pulse), nil
	})
}

func (m *master) submit(_ context.Context, _ bus.Peer, order wire.Order) (wire.Started, error) {
	return jobs.Decide(m.Jobs, func(tx *store.Tx) (wire.Started, error) {
		if sent := tx.LastSent("", order.Number.Epoch); sent.Counter >= order.Number.Counter {
			if job := tx.Job(sent.JID); job != nil {
				return wire.Started{JID: sent.JID, Minions: job.Record.Minions, Unknown: job.Record.Unknown}, nil
			}
			return wire.Started{}, errors.New("the request repeats one whose job is no longer kept")
		}
		job, err := m.Jobs.Plan(tx, order.Spec)
		if errors.Is(err, jobs.ErrNoMatch) {
			return wire.Started{}, nil
		} else if err != nil {
			return wire.Started{}, err
		}
		tx.AppendRecord(&record.Record{Number: order.Number, Cause: causeOf(tx, "", order.Parent), Body: job})
		return wire.Started{JID: job.JID, Minions: job.Minions, Unknown: job.Unknown}, nil
	}, &order.Spec)
}

func (m *master) preview(_ context.Context, _ bus.Peer, spec wire.Spec) (minions []string, err error) {
	m.Jobs.Resolve(&spec)
	stopped := m.Store.View(func(s *store.State) { minions, err = m.Jobs.Targets(s, spec) })
	return minions, errors.Join(stopped, err)
}

func (m *master) inspect(ctx context.Context, _ bus.Peer, call wire.Call) (value.Box, error) {
	if f := m.Functions[wire.Wheel][call.Fun]; f != nil && !f.Is(fn.ReadOnly) {
		return value.Box{}, fmt.Errorf("%s changes something, and so needs a job", call.Fun)
	}
	result, err := (&runners.Env{Master: m.Master}).Call(ctx, wire.Wheel, call.Fun, call.Arguments())
	return value.Box{V: value.Mask(result)}, err
}

func (m *master) await(ctx context.Context, _ bus.Peer, progress wire.Progress) (wire.Verdicts, error) {
	next, job, err := m.Jobs.Await(ctx, progress, pollTime)
	if m.cluster != nil && errors.Is(err, jobs.UnknownJob(progress.JID)) { // it may have been started through another member
		if err = m.bus.CatchUp(ctx); err == nil {
			next, job, err = m.Jobs.Await(ctx, progress, pollTime)
		}
	}
	if err == nil && !m.reveals(&job.Spec) {
		for i := range next.Returns {
			next.Returns[i].Value.V = value.Mask(next.Returns[i].Value.V)
		}
	}
	return next, err
}

// reveals reports whether a job's caller asked for pillar.
func (m *master) reveals(spec *wire.Spec) bool {
	if spec.Kind == wire.Local {
		f := m.Host.Functions[spec.Call.Fun]
		return f != nil && f.Is(fn.Reveals)
	}
	f := m.Functions[spec.Kind][spec.Call.Fun]
	return f != nil && f.Is(fn.Reveals)
}
