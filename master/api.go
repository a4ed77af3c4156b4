package master

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/runners"
)

// wireAPI answers what the HTTP API of any master asks of the leader.
func (m *master) wireAPI() error {
	m.wireCredentials()
	bus.Handle(m.bus, wire.SubmitAs, bus.Commands, m.submitAs)
	bus.Handle(m.bus, wire.Consult, bus.Commands, m.consult)
	bus.Handle(m.bus, wire.Deliver, bus.Commands, m.deliver)
	return nil
}

// committedBefore reports whether a request's number is in the log, so that the request is a repeat.
func committedBefore(tx *store.Tx, number wire.Number) bool {
	return tx.LastSent("", number.Epoch).Counter >= number.Counter
}

// credentialEnded reports whether a request came with a token that is no longer valid.
func credentialEnded(tx *store.Tx, hash string) bool {
	return hash != "" && tx.Credential(hash, tx.Now) == nil
}

// submitAs judges and stores a job in one commit, so that no key, grain or revocation can come between the two.
func (m *master) submitAs(_ context.Context, _ bus.Peer, limited wire.LimitedOrder) (wire.Ruling, error) {
	order := &limited.Order
	var limits []*wire.Spec
	for _, limit := range limited.Within {
		limits = append(limits, &wire.Spec{Target: value.Box{V: limit}, TargetType: "compound"})
	}
	return jobs.Decide(m.Jobs, func(tx *store.Tx) (ruling wire.Ruling, err error) {
		var job *record.Job
		if committedBefore(tx, order.Number) {
			stored := tx.Job(tx.LastSent("", order.Number.Epoch).JID)
			if stored == nil {
				return ruling, errors.New("the request repeats one whose job is no longer kept")
			}
			job = stored.Record
		} else {
			if ruling, err = m.ruleOn(tx, limited, limits); err != nil || ruling.Ended || ruling.Outside {
				return ruling, err
			}
			if job, err = m.Jobs.Plan(tx, order.Spec); errors.Is(err, jobs.ErrNoMatch) {
				return ruling, nil
			} else if err != nil || limited.Trial {
				return ruling, err
			}
			tx.AppendRecord(&record.Record{Number: order.Number, Body: job})
		}
		return wire.Ruling{Started: wire.Started{JID: job.JID, Minions: job.Minions, Unknown: job.Unknown}}, nil
	}, append(limits, &order.Spec)...)
}

// ruleOn holds an order to its credential and its limits. A subset is judged by all that it is picked from.
func (m *master) ruleOn(tx *store.Tx, limited wire.LimitedOrder, limits []*wire.Spec) (wire.Ruling, error) {
	if ended := credentialEnded(tx, limited.Credential); ended || limited.Anywhere {
		return wire.Ruling{Ended: ended}, nil
	}
	chosen, err := m.Jobs.Targets(tx.State, limited.Order.Spec)
	if err != nil {
		return wire.Ruling{}, err
	}
	for _, limit := range limits {
		allowed, err := m.Jobs.Targets(tx.State, *limit)
		if err != nil {
			return wire.Ruling{}, fmt.Errorf("the permission for %q cannot be applied: %w", limit.Target.V, err)
		}
		if slices.Sort(allowed); len(without(chosen, allowed)) == 0 {
			return wire.Ruling{}, nil
		}
	}
	return wire.Ruling{Outside: true}, nil
}

func (m *master) consult(ctx context.Context, _ bus.Peer, spec wire.Spec) (value.Box, error) {
	f, err := m.Functions[spec.Kind].Find(spec.Call.Fun)
	if err != nil {
		return value.Box{}, err
	}
	if !f.Is(fn.ReadOnly) {
		return value.Box{}, fmt.Errorf("%s changes something, and so needs a job", spec.Call.Fun)
	}
	result, err := f.Call(ctx, &runners.Env{Master: m.Master, User: spec.User}, spec.Call.Arguments())
	return value.Box{V: value.Mask(result)}, err
}

// deliveryMemory is how long the id of a webhook's delivery is remembered.
const deliveryMemory = 7 * 24 * time.Hour

func (m *master) deliver(_ context.Context, _ bus.Peer, d wire.Delivery) (wire.Delivered, error) {
	if err := api.CheckDelivery(d.Tag, d.Data); err != nil {
		return wire.Delivered{}, err
	}
	return store.Decide(m.Store, func(tx *store.Tx) (wire.Delivered, error) {
		switch full := m.Store.Full(); {
		case committedBefore(tx, d.Number):
			return wire.Delivered{}, nil
		case credentialEnded(tx, d.Credential):
			return wire.Delivered{Ended: true}, nil
		case d.ID != "" && tx.Deliveries.Get(d.ID) != nil:
			digest := tx.Deliveries.Get(d.ID).Digest
			same := digest == "" || digest == d.Digest
			return wire.Delivered{Repeat: same, Conflict: !same}, nil
		case full != nil:
			return wire.Delivered{Full: full.Error()}, nil
		}
		tx.AppendRecord(&record.Record{Number: d.Number, Body: &record.Event{Name: d.Tag, Fields: d.Data}})
		if d.ID != "" {
			tx.Append(record.Cause{}, &record.Delivery{ID: d.ID, Digest: d.Digest, Until: tx.Now + deliveryMemory.Microseconds()})
		}
		return wire.Delivered{}, nil
	})
}
