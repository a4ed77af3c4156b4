// Package intake commits what is sent to the master: events, returns, grains and webhook deliveries.
package intake

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Service takes in what callers send. The event rate is for each minion, a second; 0 means no limit.
type Service struct {
	store     *store.Store
	jobs      *jobs.Service
	eventRate int
	log       *slog.Logger
	// limiters holds a *rate.Limiter for the events of each minion.
	limiters sync.Map
	// answering holds the attempts that are stored and not yet answered. It belongs to the writer's loop.
	answering map[string]waiter
	copies    copies
}

// New returns the service for one term.
func New(st *store.Store, jobService *jobs.Service, eventRate int, log *slog.Logger) *Service {
	return &Service{
		store: st, jobs: jobService, eventRate: eventRate, log: log,
		answering: map[string]waiter{}, copies: copies{expected: map[copyKey][]time.Time{}},
	}
}

// Send commits a batch from a minion or a command. An item that was committed before is dropped, and one that is
// refused blocks none after it.
func (s *Service) Send(ctx context.Context, caller wire.Caller, batch wire.Batch) (wire.Receipt, error) {
	if !caller.IsMinion() && !caller.IsOperator() {
		return wire.Receipt{}, wire.ErrNotAllowed
	}
	if caller.IsOperator() {
		caller = wire.NamedOperator(batch.User)
	}
	receipt := wire.Receipt{Refused: map[int]string{}}
	for i, item := range batch.Items {
		if err := checkItem(caller, item); err != nil {
			receipt.Refused[i] = err.Error()
			batch.Items[i] = wire.Item{}
		} else {
			item.Distrust()
			if item.Report != nil {
				wire.Item{Grains: item.Report.Values()}.Distrust()
			}
		}
	}
	for done := 0; len(batch.Items) > 0; {
		count, err := s.admissible(ctx, caller, batch)
		if err == nil {
			err = s.commitBatch(caller, wire.Batch{First: batch.First, Items: batch.Items[:count]}, func(i int, err error) {
				receipt.Refused[done+i] = err.Error()
			})
		}
		if err != nil {
			return wire.Receipt{}, err
		}
		done += count
		batch.First.Counter += uint64(count)
		batch.Items = batch.Items[count:]
	}
	return receipt, nil
}

// commitBatch commits the items that are new, and tells refuse of each that cannot be stored.
func (s *Service) commitBatch(caller wire.Caller, batch wire.Batch, refuse func(index int, err error)) error {
	return s.store.Do(func(tx *store.Tx) error {
		if caller.IsMinion() {
			if err := tx.CheckMinion(caller); err != nil {
				return err
			}
		}
		committed := tx.LastSent(caller.Minion(), batch.First.Epoch).Counter
		for i, item := range batch.Items {
			number := wire.Number{Epoch: batch.First.Epoch, Counter: batch.First.Counter + uint64(i)}
			if number.Counter <= committed {
				continue
			}
			err := tx.Try(func() error {
				s.appendItem(tx, caller, number, item)
				return nil
			})
			if err != nil {
				refuse(i, err)
			}
		}
		return nil
	})
}

func (s *Service) appendItem(tx *store.Tx, caller wire.Caller, number wire.Number, item wire.Item) {
	if item.Event != nil {
		appendEvent(tx, caller, item.Event, tx.CauseOf(caller, item.Event.JID), number)
		return
	}
	var r *record.Record
	if item.Report != nil {
		r = s.adopt(tx, caller, item)
	} else {
		r = recordOf(tx, caller, item)
	}
	if r != nil {
		r.Sender, r.Number = caller.Minion(), number
		tx.AppendRecord(r)
	}
}

// adopt records a job that a minion ran by itself, and returns the record of its return. The id, the target and
// the user are the master's choice, so a minion can touch no other job and pass for nobody else.
func (s *Service) adopt(tx *store.Tx, caller wire.Caller, item wire.Item) *record.Record {
	minion := caller.Minion()
	report, extra, user := item.Report, value.NewDict(), "minion:"+minion
	if report.Schedule != "" {
		extra.Set("schedule", report.Schedule)
	}
	if report.Metadata != nil {
		extra.Set("metadata", report.Metadata)
	}
	job, err := s.jobs.Plan(tx, wire.Spec{Kind: wire.Local, Call: report.Call, Target: value.Box{V: minion}, User: user, Options: extra})
	if err != nil || !slices.Equal(job.Minions, []string{minion}) {
		s.log.Warn("a minion's own job cannot be recorded", "minion", minion, "cause", err)
		return nil
	}
	adopted := tx.AppendRecord(&record.Record{Sender: minion, Cause: tx.CauseOf(caller, item.Return.JID), Body: &record.OwnJob{Job: job}})
	ret := *item.Return
	ret.JID, ret.Minion = job.JID, minion
	return &record.Record{Cause: adopted.Effect(), Body: &record.Return{Return: ret, Where: wire.Local, Call: report.Call, User: user, Extra: extra}}
}

func checkItem(caller wire.Caller, item wire.Item) error {
	if item.Report != nil {
		if item.Return == nil || item.Event != nil {
			return errors.New("the report of a job has no return")
		}
		if err := wire.CheckValue("the job's call", item.Report.Values(), wire.MaxEvent); err != nil {
			return err
		}
	}
	switch {
	case item.Event != nil:
		return checkEvent(caller, item.Event)
	case !caller.IsMinion():
		return errors.New("a command can send only events")
	case item.Return != nil:
		if v := item.Return.Verdict; v != wire.Returned && (v != wire.Expired && v != wire.Interrupted || item.Return.Code == 0) {
			return errors.New("the return's verdict is not one that a minion can give")
		}
		return wire.CheckValue("the return", item.Return.Value.V, wire.MaxReturn)
	case item.Grains != nil:
		return wire.CheckValue("the grains", item.Grains, wire.MaxEvent)
	}
	return errors.New("the item is of a kind that this master does not know")
}

// recordOf returns what a minion's return or grains add to the log, if anything. A minion's id comes from the connection alone.
func recordOf(tx *store.Tx, caller wire.Caller, item wire.Item) *record.Record {
	minion := caller.Minion()
	switch {
	case item.Return != nil:
		item.Return.Minion = minion
		return jobs.Answer(tx, item.Return)
	case item.Grains != nil:
		if known := tx.Minions.Get(minion); known == nil || !value.Equal(known.Grains, item.Grains) {
			return &record.Record{Body: &record.Grains{Grains: item.Grains}}
		}
	}
	return nil
}

// Sync notes what a minion says of its jobs, and returns those that it has yet to get.
func (s *Service) Sync(_ context.Context, caller wire.Caller, pulse wire.Pulse) (wire.Backlog, error) {
	return store.Decide(s.store, func(tx *store.Tx) (wire.Backlog, error) {
		if err := tx.CheckMinion(caller); err != nil {
			return wire.Backlog{}, err
		}
		return s.jobs.Sync(tx, caller.Minion(), pulse), nil
	})
}
