package submit

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// SubmitAs authorizes and stores a job in one commit, so that no key, grain or revocation can come between the two.
func (s *Service) SubmitAs(_ context.Context, limited wire.LimitedOrder) (wire.Ruling, error) {
	order := &limited.Order
	limits := jobs.Limits(limited.Within)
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

// authorize checks an order against its credential and its limits.
func (s *Service) authorize(tx *store.Tx, limited wire.LimitedOrder, limits []*wire.Spec) (wire.Ruling, error) {
	if ended := tx.TokenEnded(wire.TokenCaller(limited.Credential)); ended || limited.Anywhere {
		return wire.Ruling{Ended: ended}, nil
	}
	within, err := s.jobs.Within(tx.State, limited.Order.Spec, limits)
	return wire.Ruling{Outside: err == nil && !within}, err
}
