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
	Attempt Attempt
	// Polled is set if the request starts a job, and the minion asks for the returns as soon as it has the answer.
	Polled bool
	// Unique is set if no other request has this content. Otherwise the minion may mean to send the same twice, and
	// the second counts as a repeat only if the first went unanswered.
	Unique bool
	// Member is the member of a cluster that the request came through, and Others are those that get a copy of it.
	Member string
	Others []string
}

func (r Request) contentID() string { return r.Attempt.rowID(r.Content) }

// last returns the row of the latest attempt with this content, or nil.
func (r Request) last(tx *store.Tx) *record.Delivery {
	if last := tx.Deliveries.Get(r.contentID()); last != nil && last.Until > tx.Now {
		return last
	}
	return nil
}

// isLast reports whether this is the latest attempt with its content, and has not been answered.
func (r Request) isLast(tx *store.Tx) bool {
	last := r.last(tx)
	return last != nil && last.Digest == r.Attempt.Nonce
}

// waiter is the sender of an attempt that is under way.
type waiter struct {
	arrived time.Time
	// ended is the Err of its context.
	ended func() error
}

// awaited reports whether the minion is still waiting for the answer, as far as the master can tell.
func (w waiter) awaited() bool { return w.ended() == nil && time.Since(w.arrived) < resendTimeout }

// SendUnnumbered commits a request's items together, unless it repeats one that was committed. The context should end when the
// minion stops waiting. A return that cannot be stored is replaced by one that says why, so that its job ends.
func (s *Service) SendUnnumbered(ctx context.Context, caller wire.Caller, r Request) (wire.Receipt, error) {
	if !caller.IsMinion() {
		return wire.Receipt{}, wire.ErrNotAllowed
	}
	this, receipt := waiter{time.Now(), ctx.Err}, wire.Receipt{Refused: map[int]string{}}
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
	var noteAnswer bool
	err := s.store.Do(func(tx *store.Tx) error {
		if err := tx.CheckMinion(caller); err != nil {
			return err
		}
		if r.Content != "" {
			isNew, err := s.noteAttempt(ctx, tx, r)
			if noteAnswer = err == nil && !r.Unique && r.isLast(tx); noteAnswer {
				s.answering[r.Attempt.Nonce] = this
			}
			if !isNew {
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
		return nil
	})
	if noteAnswer {
		s.endAttempt(r, err == nil && this.awaited())
	}
	if err != nil {
		return wire.Receipt{}, err
	}
	return receipt, nil
}

// noteAttempt stores that an attempt has arrived, and reports whether its items are yet to be stored.
func (s *Service) noteAttempt(ctx context.Context, tx *store.Tx, r Request) (isNew bool, err error) {
	if tx.Deliveries.Get(r.Attempt.nonceID()) != nil {
		return false, nil
	}
	if err := r.Attempt.checkAge(tx); err != nil {
		return false, err
	}
	if s.copies.take(r.contentID(), r.Member, time.Now()) {
		r.Attempt.note(tx, "")
		return false, nil
	}
	last := r.last(tx)
	// A request whose sender has gone may have been overtaken by its next attempt.
	if err := ctx.Err(); last != nil && err != nil {
		return false, err
	}
	isNew = last == nil || !s.repeats(r, last)
	r.Attempt.note(tx, "")
	remember(tx, r.contentID(), r.Attempt.Nonce)
	if isNew {
		s.copies.expect(r.contentID(), r.Others, time.Now())
	}
	return isNew, nil
}

// endAttempt notes whether an attempt's sender got the answer. The writer gets this before the minion's next request.
func (s *Service) endAttempt(r Request, answered bool) {
	s.store.Go(func(tx *store.Tx) {
		delete(s.answering, r.Attempt.Nonce)
		if answered {
			remember(tx, r.contentID(), r.Attempt.Nonce+answeredMark)
		}
	})
}

func remember(tx *store.Tx, id, digest string) {
	tx.Append(record.Cause{}, &record.Delivery{ID: id, Digest: digest, Until: tx.Now + resendRetention.Microseconds()})
}

// repeats reports whether a request is another attempt of the last one with its content.
func (s *Service) repeats(r Request, last *record.Delivery) bool {
	lastAttempt, answered := strings.CutSuffix(last.Digest, answeredMark)
	if r.Unique {
		return true
	}
	// Two of the minion's processes may send the same at once.
	if first, underWay := s.answering[lastAttempt]; underWay {
		return !first.awaited()
	}
	return !answered
}
