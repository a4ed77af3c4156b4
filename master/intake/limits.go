package intake

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// upToAwaited returns how many items there are up to the last return that a job is waiting for.
func (s *Service) upToAwaited(minion string, items []wire.Item) (count int, err error) {
	answers := func(item wire.Item) bool { return item.Return != nil && item.Report == nil }
	if !slices.ContainsFunc(items, func(item wire.Item) bool { return !answers(item) }) {
		return len(items), nil // a return that nobody asked for is not stored
	}
	if !slices.ContainsFunc(items, answers) {
		return 0, nil
	}
	err = s.store.View(func(state *store.State) {
		for i, item := range items {
			if answers(item) {
				if job := state.Jobs.Get(item.Return.JID); job != nil && job.Turns[minion] != nil {
					count = i + 1
				}
			}
		}
	})
	return count, err
}

// admissible waits until some of a batch's first items may be committed, and returns how many. A minion's outbox is one
// queue, so neither its rate nor a full store holds back the events that stand before the return of
// one of the master's jobs.
func (s *Service) admissible(ctx context.Context, caller wire.Caller, batch wire.Batch) (int, error) {
	const pause = 50 * time.Millisecond
	minion := caller.Minion()
	if count, err := s.upToAwaited(minion, batch.Items); count > 0 || err != nil {
		return count, err
	}
	for {
		full, count := s.store.Full(), 0
		if full == nil {
			count = s.allowed(caller, len(batch.Items))
			if count == len(batch.Items) {
				return count, nil
			}
		}
		var urgent bool
		err := s.store.View(func(state *store.State) {
			repeated := state.LastSent(minion, batch.First.Epoch).Counter >= batch.First.Counter+uint64(len(batch.Items)-1)
			urgent = repeated || caller.IsMinion() && s.jobs.Owes(state, minion, s.store.Now())
		})
		if urgent {
			return len(batch.Items), nil
		}
		err = cmp.Or(err, full)
		if err != nil || count > 0 {
			return count, err
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return 0, err
		}
	}
}

// allowed takes as many of the wanted items as a minion's rate allows now. It may save up for one second.
func (s *Service) allowed(caller wire.Caller, wanted int) int {
	if caller.IsOperator() || s.eventRate == 0 {
		return wanted
	}
	minion := caller.Minion()
	stored, ok := s.limiters.Load(minion)
	if !ok {
		stored, _ = s.limiters.LoadOrStore(minion, rate.NewLimiter(rate.Limit(s.eventRate), s.eventRate))
	}
	limiter := stored.(*rate.Limiter)
	if count := min(wanted, int(limiter.Tokens())); count > 0 && limiter.AllowN(time.Now(), count) {
		return count
	}
	return 0
}

// Observe forgets the rate of a minion whose key is gone.
func (s *Service) Observe(_ *store.Tx, r *record.Record) {
	if key, ok := r.Body.(*record.Key); ok && (key.State == record.Deleted || key.State == record.Rejected) {
		s.limiters.Delete(key.ID)
	}
}
