package intake

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// deliveryRetention is how long the id of a webhook's delivery is remembered.
const deliveryRetention = 7 * 24 * time.Hour

// Deliver commits the events of a webhook, but for those that it repeats, unless its sender's token has ended.
func (s *Service) Deliver(_ context.Context, caller wire.Caller, d wire.Delivery) (wire.Delivered, error) {
	for _, event := range d.Events {
		if err := checkEvent(caller, &wire.Event{Tag: d.Tag, Data: value.Box{V: event.Data}}); err != nil {
			return wire.Delivered{}, err
		}
	}
	return store.Decide(s.store, func(tx *store.Tx) (wire.Delivered, error) {
		switch {
		case tx.IsRepeat(d.Number):
			return wire.Delivered{}, nil
		case tx.TokenEnded(caller):
			return wire.Delivered{Ended: true}, nil
		case d.ID != "" && tx.Deliveries.Get(d.ID) != nil:
			digest := tx.Deliveries.Get(d.ID).Digest
			same := digest == "" || digest == d.Digest
			return wire.Delivered{Repeat: same, Conflict: !same}, nil
		}
		fresh, conflicting := newEvents(tx, d.Events)
		if len(fresh) == 0 {
			return wire.Delivered{Repeat: conflicting == 0 && len(d.Events) > 0, ConflictingEvent: conflicting}, nil
		}
		if full := s.store.Full(); full != nil {
			return wire.Delivered{Full: full.Error()}, nil
		}
		number := d.Number
		for _, event := range fresh {
			appendEvent(tx, caller, &wire.Event{Tag: d.Tag, Data: value.Box{V: event.Data}}, record.Cause{}, number)
			rememberDelivery(tx, event.ID, event.Digest)
			number = wire.Number{}
		}
		rememberDelivery(tx, d.ID, d.Digest)
		return wire.Delivered{}, nil
	})
}

// newEvents returns the events that repeat no other, or else the place, from 1, of one that has another's id.
func newEvents(tx *store.Tx, events []wire.HookEvent) (fresh []wire.HookEvent, conflicting int) {
	digests := map[string]string{}
	for i, event := range events {
		if event.ID == "" {
			fresh = append(fresh, event)
			continue
		}
		if stored := tx.Deliveries.Get(event.ID); stored != nil {
			digests[event.ID] = stored.Digest
		}
		if digest, seen := digests[event.ID]; !seen {
			digests[event.ID] = event.Digest
			fresh = append(fresh, event)
		} else if digest != event.Digest {
			return nil, i + 1
		}
	}
	return fresh, 0
}

func rememberDelivery(tx *store.Tx, id, digest string) {
	if id != "" {
		tx.Append(record.Cause{}, &record.Delivery{ID: id, Digest: digest, Until: tx.Now + deliveryRetention.Microseconds()})
	}
}
