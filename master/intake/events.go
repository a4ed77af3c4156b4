package intake

import (
	"context"
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// checkEvent is the check of every event that a caller sends, whichever way it comes. It runs outside the writer's
// loop where it can, since it walks the data.
func checkEvent(caller wire.Caller, event *wire.Event) error {
	if _, isMap := event.Data.V.(*value.Dict); !isMap && (!caller.IsMinion() || event.Flat) {
		return errors.New("the event's data is not a map")
	}
	// CheckEvent lets an operator have these, for trials of rules, which store nothing.
	if caller.IsOperator() && wire.IsSourceTag(event.Tag) {
		return fmt.Errorf("only a source may send the tag %q; `natron rules test` tries a rule with it", event.Tag)
	}
	return caller.CheckEvent(event.Tag, event.Data.V)
}

// appendEvent adds an event that has passed checkEvent to the log. A minion's id comes from the caller alone.
func appendEvent(tx *store.Tx, caller wire.Caller, event *wire.Event, cause record.Cause, number wire.Number) {
	minion := caller.Minion()
	data, _ := event.Data.V.(*value.Dict)
	switch {
	case !caller.IsMinion():
	case event.Flat:
		data.Set("id", minion)
	default:
		data = value.NewDict("id", minion, "tag", event.Tag, "data", event.Data.V, "cmd", "_minion_event", "pretag", nil)
	}
	tx.AppendRecord(&record.Record{
		Sender: minion, User: tx.UserOf(caller), Number: number, Cause: cause, Body: &record.Event{Name: event.Tag, Fields: data},
	})
}

// SendFromFunction commits an event that an execution function sends on the master.
func (s *Service) SendFromFunction(ctx context.Context, item wire.Item) error {
	if err := checkItem(wire.Operator(), item); err != nil {
		return err
	}
	return s.store.Do(func(tx *store.Tx) error {
		cause, err := tx.CauseIn(ctx)
		if err != nil {
			return err
		}
		if cause.Seq == 0 {
			cause = tx.CauseOf(wire.Operator(), item.Event.JID)
		}
		appendEvent(tx, wire.NamedOperator(tx.UserOfJob(item.Event.JID)), item.Event, cause, wire.Number{})
		return nil
	})
}

// SendFromRunner commits an event that a runner sends. Tx is nil unless the runner is in the writer's loop.
func (s *Service) SendFromRunner(tx *store.Tx, user string, event wire.Event, cause record.Cause) error {
	if err := checkEvent(wire.Operator(), &event); err != nil {
		return err
	}
	// An event that a reaction or a run sends belongs to work that was already taken on.
	if full := s.store.Full(); full != nil && cause.Root == cause.Seq {
		return full
	}
	if tx != nil {
		appendEvent(tx, wire.NamedOperator(user), &event, cause, wire.Number{})
		return nil
	}
	return s.commitFromRunner(user, event, cause)
}

// commitFromRunner is a function of its own so that only this path moves the event to the heap.
func (s *Service) commitFromRunner(user string, event wire.Event, cause record.Cause) error {
	return s.store.Do(func(tx *store.Tx) error {
		appendEvent(tx, wire.NamedOperator(user), &event, cause, wire.Number{})
		return nil
	})
}
