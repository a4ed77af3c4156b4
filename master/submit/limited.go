package submit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// SubmitAs authorizes and stores a job in one commit, so that no key, grain or revocation can come between the two.
func (s *Service) SubmitAs(_ context.Context, limited wire.LimitedOrder) (wire.Ruling, error) {
	order := &limited.Order
	var limits []*wire.Spec
	for _, limit := range limited.Within {
		limits = append(limits, &wire.Spec{Target: value.Box{V: limit}, TargetType: "compound"})
	}
	return jobs.Decide(s.jobs, func(tx *store.Tx) (decision wire.Ruling, err error) {
		var job *record.Job
		if tx.IsRepeat(order.Number) {
			stored := tx.Job(tx.LastSent("", order.Number.Epoch).JID)
			if stored == nil {
				return decision, errors.New("the request repeats one whose job is no longer kept")
			}
			job = stored.Record
		} else {
			if decision, err = s.authorize(tx, limited, limits); err != nil || decision.Ended || decision.Outside {
				return decision, err
			}
			if job, err = s.jobs.Plan(tx, order.Spec); errors.Is(err, jobs.ErrNoMatch) {
				return decision, nil
			} else if err != nil || limited.Trial {
				return decision, err
			}
			tx.AppendRecord(&record.Record{Number: order.Number, Body: job})
		}
		return wire.Ruling{Started: wire.Started{JID: job.JID, Minions: job.Minions, Unknown: job.Unknown}}, nil
	}, append(limits, &order.Spec)...)
}

// authorize checks an order against its credential and its limits. A subset is authorized by all that it is picked from.
func (s *Service) authorize(tx *store.Tx, limited wire.LimitedOrder, limits []*wire.Spec) (wire.Ruling, error) {
	if ended := tx.TokenEnded(wire.TokenCaller(limited.Credential)); ended || limited.Anywhere {
		return wire.Ruling{Ended: ended}, nil
	}
	chosen, err := s.jobs.Targets(tx.State, limited.Order.Spec)
	if err != nil {
		return wire.Ruling{}, err
	}
	for _, limit := range limits {
		allowed, err := s.jobs.Targets(tx.State, *limit)
		if err != nil {
			return wire.Ruling{}, fmt.Errorf("the permission for %q cannot be applied: %w", limit.Target.V, err)
		}
		slices.Sort(allowed)
		outside := func(id string) bool {
			_, found := slices.BinarySearch(allowed, id)
			return !found
		}
		if !slices.ContainsFunc(chosen, outside) {
			return wire.Ruling{}, nil
		}
	}
	return wire.Ruling{Outside: true}, nil
}
