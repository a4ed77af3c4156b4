package master

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

// intake commits a batch from a minion or a command. An item that was committed before is dropped, and one that is
// refused blocks none after it.
func (m *master) intake(ctx context.Context, peer bus.Peer, batch wire.Batch) (wire.Receipt, error) {
	receipt := wire.Receipt{Refused: map[int]string{}}
	for i, item := range batch.Items {
		if err := checkItem(peer.Minion, item); err != nil {
			receipt.Refused[i], batch.Items[i] = err.Error(), wire.Item{}
		} else {
			item.Distrust()
			if item.Report != nil {
				wire.Item{Grains: item.Report.Values()}.Distrust()
			}
		}
	}
	for done := 0; len(batch.Items) > 0; {
		count, err := m.admissible(ctx, peer.Minion, batch)
		if err == nil {
			err = m.commitBatch(peer, wire.Batch{First: batch.First, Items: batch.Items[:count]}, func(i int, err error) {
				receipt.Refused[done+i] = err.Error()
			})
		}
		if err != nil {
			return wire.Receipt{}, err
		}
		done += count
		batch.First.Counter, batch.Items = batch.First.Counter+uint64(count), batch.Items[count:]
	}
	return receipt, nil
}

// upToAwaited returns how many items there are up to the last return that a job is waiting for.
func (m *master) upToAwaited(minion string, items []wire.Item) (count int, err error) {
	answers := func(item wire.Item) bool { return item.Return != nil && item.Report == nil }
	if !slices.ContainsFunc(items, func(item wire.Item) bool { return !answers(item) }) {
		return len(items), nil // a return that nobody asked for is not stored
	}
	if !slices.ContainsFunc(items, answers) {
		return 0, nil
	}
	err = m.Store.View(func(s *store.State) {
		for i, item := range items {
			if answers(item) {
				if job := s.Jobs.Get(item.Return.JID); job != nil && job.Turns[minion] != nil {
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
func (m *master) admissible(ctx context.Context, minion string, batch wire.Batch) (int, error) {
	const pause = 50 * time.Millisecond
	if count, err := m.upToAwaited(minion, batch.Items); count > 0 || err != nil {
		return count, err
	}
	for {
		full, count := m.Store.Full(), 0
		if full == nil {
			if count = m.allowed(minion, len(batch.Items)); count == len(batch.Items) {
				return count, nil
			}
		}
		var urgent bool
		err := m.Store.View(func(s *store.State) {
			repeated := s.LastSent(minion, batch.First.Epoch).Counter >= batch.First.Counter+uint64(len(batch.Items)-1)
			urgent = repeated || minion != "" && m.Jobs.Owes(s, minion, m.Store.Now())
		})
		if urgent {
			return len(batch.Items), nil
		}
		if err = cmp.Or(err, full); err != nil || count > 0 {
			return count, err
		}
		if err := modules.Sleep(ctx, pause); err != nil {
			return 0, err
		}
	}
}

// allowed takes as many of the wanted items as a minion's rate allows now. It may save up for one second.
func (m *master) allowed(minion string, wanted int) int {
	if minion == "" || m.fleet.EventRate == 0 {
		return wanted
	}
	stored, ok := m.allowances.Load(minion)
	if !ok {
		stored, _ = m.allowances.LoadOrStore(minion, rate.NewLimiter(rate.Limit(m.fleet.EventRate), m.fleet.EventRate))
	}
	limiter := stored.(*rate.Limiter)
	if count := min(wanted, int(limiter.Tokens())); count > 0 && limiter.AllowN(time.Now(), count) {
		return count
	}
	return 0
}

// commitBatch commits the items that are new, and tells refuse of each that cannot be stored.
func (m *master) commitBatch(peer bus.Peer, batch wire.Batch, refuse func(index int, err error)) error {
	return m.Store.Do(func(tx *store.Tx) error {
		if peer.Minion != "" && tx.Accepted(peer.Minion) != peer.Key {
			return bus.ErrRefused
		}
		committed := tx.LastSent(peer.Minion, batch.First.Epoch).Counter
		for i, item := range batch.Items {
			number := wire.Number{Epoch: batch.First.Epoch, Counter: batch.First.Counter + uint64(i)}
			if number.Counter <= committed {
				continue
			}
			err := tx.Try(func() error {
				m.appendItem(tx, peer.Minion, number, item)
				return nil
			})
			if err != nil {
				refuse(i, err)
			}
		}
		return nil
	})
}

func (m *master) appendItem(tx *store.Tx, minion string, number wire.Number, item wire.Item) {
	var r *record.Record
	if item.Report != nil {
		r = m.adopt(tx, minion, item)
	} else {
		r = recordOf(tx, minion, item)
	}
	if r != nil {
		r.Sender, r.Number = minion, number
		tx.AppendRecord(r)
	}
}

// adopt records a job that a minion ran of its own accord, and returns the record of its return. The id, the target and
// the user are the master's choice, so a minion can touch no other job and pass for nobody else.
func (m *master) adopt(tx *store.Tx, minion string, item wire.Item) *record.Record {
	report, extra, user := item.Report, value.NewDict(), "minion:"+minion
	if report.Schedule != "" {
		extra.Set("schedule", report.Schedule)
	}
	if report.Metadata != nil {
		extra.Set("metadata", report.Metadata)
	}
	job, err := m.Jobs.Plan(tx, wire.Spec{Kind: wire.Local, Call: report.Call, Target: value.Box{V: minion}, User: user, Options: extra})
	if err != nil || !slices.Equal(job.Minions, []string{minion}) {
		m.options.Log.Warn("a minion's own job cannot be recorded", "minion", minion, "cause", err)
		return nil
	}
	adopted := tx.AppendRecord(&record.Record{Sender: minion, Cause: causeOf(tx, minion, item.Return.JID), Body: &record.OwnJob{Job: job}})
	ret := *item.Return
	ret.JID, ret.Minion = job.JID, minion
	return &record.Record{Cause: adopted.Effect(), Body: &record.Return{Return: ret, Where: wire.Local, Call: report.Call, User: user, Extra: extra}}
}

func checkItem(minion string, item wire.Item) error {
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
		if _, isMap := item.Event.Data.V.(*value.Dict); !isMap && (minion == "" || item.Event.Flat) {
			return errors.New("the event's data is not a map")
		}
		return wire.CheckEvent(minion, item.Event.Tag, item.Event.Data.V)
	case minion == "":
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

// recordOf returns what an item adds to the log, if anything. A minion's id comes from the connection alone.
func recordOf(tx *store.Tx, minion string, item wire.Item) *record.Record {
	switch {
	case item.Event != nil:
		return &record.Record{Cause: causeOf(tx, minion, item.Event.JID), Body: eventOf(minion, item.Event)}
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

// causeOf returns the cause of an event that was sent by a job. A minion can name only a job that was sent to it.
func causeOf(tx *store.Tx, minion, jid string) record.Cause {
	if jid != "" {
		if job := tx.Job(jid); job != nil && (minion == "" || job.Turns[minion] != nil || tx.Return(jid, minion) != nil) {
			return job.Effect
		}
	}
	return record.Cause{}
}

func eventOf(minion string, event *wire.Event) *record.Event {
	data, _ := event.Data.V.(*value.Dict)
	switch {
	case minion == "":
	case event.Flat:
		data.Set("id", minion)
	default:
		data = value.NewDict("id", minion, "tag", event.Tag, "data", event.Data.V, "cmd", "_minion_event", "pretag", nil)
	}
	return &record.Event{Name: event.Tag, Fields: data}
}

// sendOwn commits an event that an execution function sends on the master.
func (m *master) sendOwn(ctx context.Context, item wire.Item) error {
	if err := checkItem("", item); err != nil {
		return err
	}
	return m.Store.Do(func(tx *store.Tx) error {
		cause, err := tx.CauseIn(ctx)
		if err != nil {
			return err
		}
		r := recordOf(tx, "", item)
		if cause.Seq != 0 {
			r.Cause = cause
		}
		tx.AppendRecord(r)
		return nil
	})
}
