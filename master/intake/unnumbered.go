package intake

import (
	"context"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// resendTimeout is a little less than the time after which Salt's minions send an event again.
	resendTimeout = 55 * time.Second
	// resendRetention is how long a request is remembered. Those minions give up after three attempts.
	resendRetention = 10 * time.Minute
	// answeredMark follows the attempt in the digest of a request whose sender got the answer.
	answeredMark = " answered"
)

// Request is items from a minion that does not number them, and sends them again if it gets no answer.
type Request struct {
	Items []wire.Item
	// Content is a digest that every attempt shares. It is empty if a repeat of the items changes nothing.
	Content string
	// Attempt differs each time that the minion sends the request.
	Attempt string
	// Unique is set if no other request has this content. Otherwise the minion may mean to send the same twice, and
	// the second counts as a repeat only if the first went unanswered.
	Unique bool
	// Member is the member of a cluster that the request came through, and Others are those that get a copy of it.
	Member string
	Others []string
}

// attempt is one sending of a request.
type attempt struct {
	arrived time.Time
	// ended is the Err of its context.
	ended func() error
}

// awaited reports whether the minion is still waiting for the answer, as far as the master can tell.
func (a attempt) awaited() bool { return a.ended() == nil && time.Since(a.arrived) < resendTimeout }

// SendUnnumbered commits a request's items together, unless it repeats one that was committed. The context should end when the
// minion stops waiting. A return that cannot be stored is replaced by one that says why, so that its job ends.
func (s *Service) SendUnnumbered(ctx context.Context, caller wire.Caller, r Request) (wire.Receipt, error) {
	if !caller.IsMinion() {
		return wire.Receipt{}, wire.ErrNotAllowed
	}
	this, receipt := attempt{time.Now(), ctx.Err}, wire.Receipt{Refused: map[int]string{}}
	for i, item := range r.Items {
		if err := checkItem(caller, item); err != nil {
			receipt.Refused[i] = err.Error()
			r.Items[i] = wire.Item{}
			if item.Return != nil && item.Report == nil {
				r.Items[i].Return = wire.NoReturn(item.Return.JID, wire.Returned, "The master cannot store "+err.Error())
			}
		}
	}
	if len(r.Items) == 0 {
		return receipt, nil
	}
	for waiting := r.Items; len(waiting) > 0; {
		count, err := s.admissible(ctx, caller, wire.Batch{First: wire.Number{Counter: 1}, Items: waiting})
		if err != nil {
			return wire.Receipt{}, err
		}
		waiting = waiting[count:]
	}
	id := "minion\x00" + caller.Minion() + "\x00" + r.Content
	noteAnswer := r.Content != "" && !r.Unique
	err := s.store.Do(func(tx *store.Tx) error {
		if err := tx.CheckMinion(caller); err != nil {
			return err
		}
		if s.copies.take(id, r.Member, time.Now()) {
			return nil
		}
		if last := tx.Deliveries.Get(id); r.Content != "" && last != nil && last.Until > tx.Now {
			// A request whose sender has gone may have been overtaken by its next attempt.
			if err := ctx.Err(); err != nil || s.repeats(r, last) {
				return err
			}
		}
		for i, item := range r.Items {
			err := tx.Try(func() error {
				s.appendItem(tx, caller, wire.Number{}, item)
				return nil
			})
			if err != nil {
				receipt.Refused[i] = err.Error()
			}
		}
		if r.Content != "" {
			remember(tx, id, r.Attempt)
			s.copies.expect(id, r.Others, time.Now())
		}
		if noteAnswer {
			s.answering[r.Attempt] = this
		}
		return nil
	})
	if noteAnswer {
		answered := err == nil && this.awaited()
		// The writer gets this before the minion's next request.
		s.store.Go(func(tx *store.Tx) {
			delete(s.answering, r.Attempt)
			if answered {
				remember(tx, id, r.Attempt+answeredMark)
			}
		})
	}
	if err != nil {
		return wire.Receipt{}, err
	}
	return receipt, nil
}

func remember(tx *store.Tx, id, digest string) {
	tx.Append(record.Cause{}, &record.Delivery{ID: id, Digest: digest, Until: tx.Now + resendRetention.Microseconds()})
}

// repeats reports whether a request is another attempt of the last one with its content.
func (s *Service) repeats(r Request, last *record.Delivery) bool {
	lastAttempt, answered := strings.CutSuffix(last.Digest, answeredMark)
	if r.Unique || lastAttempt == r.Attempt {
		return true
	}
	// Two of the minion's processes may send the same at once.
	if first, underWay := s.answering[lastAttempt]; underWay {
		return !first.awaited()
	}
	return !answered
}
