package master

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/jobs"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

// pollTime is the longest that a request waits for news, so that one whose client has gone does not stay.
const pollTime = 30 * time.Second

func (m *master) wireJobs() error {
	m.observers = append(m.observers, m.Jobs.Observe, m.observeKeys)
	bus.Handle(m.bus, wire.Send, bus.Minions|bus.Commands, m.intake)
	bus.Handle(m.bus, wire.Sync, bus.Minions, m.sync)
	bus.Handle(m.bus, wire.Submit, bus.Commands, m.submit)
	bus.Handle(m.bus, wire.Await, bus.Commands, m.await)
	bus.Handle(m.bus, wire.Follow, bus.Commands, m.follow)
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
	return store.Decide(m.Store, func(tx *store.Tx) (wire.Started, error) {
		if sent := tx.LastSent("", order.Number.Epoch); sent.Counter >= order.Number.Counter {
			if job := tx.Job(sent.JID); job != nil {
				return wire.Started{JID: sent.JID, Minions: job.Record.Minions}, nil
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
		return wire.Started{JID: job.JID, Minions: job.Minions}, nil
	})
}

func (m *master) await(ctx context.Context, _ bus.Peer, progress wire.Progress) (wire.Verdicts, error) {
	next, job, err := m.Jobs.Await(ctx, progress, pollTime)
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

// follow returns the next events. The cursor is the subscriber's own, so one that stalls costs the master nothing.
func (m *master) follow(ctx context.Context, _ bus.Peer, cursor wire.Cursor) (wire.Page, error) {
	if cursor.Latest {
		return wire.Page{After: m.Store.Latest()}, nil
	}
	poll, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	page := wire.Page{After: cursor.After}
	for page.Events == nil {
		records, err := m.Store.Read(poll, page.After)
		if errors.Is(err, context.DeadlineExceeded) {
			break
		} else if err != nil {
			return page, err
		}
		for _, r := range records {
			if tag := r.Tag(); tag != "" && (cursor.Tag == "" || glob.Match(cursor.Tag, tag)) {
				event := r.Event()
				event.Data = value.Mask(event.Data).(*value.Dict)
				page.Events = append(page.Events, event)
			}
			page.After = r.Seq
		}
	}
	return page, nil
}
