package intake

import (
	"context"
	"hash/fnv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Numbered calls start with the number under which a request is to start its job. Every attempt gets the number of the first.
// The context should end when the minion stops waiting.
func (s *Service) Numbered(ctx context.Context, r Request, start func(wire.Number) error) error {
	this, isLast := waiter{time.Now(), ctx.Err}, false
	first, err := store.Decide(s.store, func(tx *store.Tx) (string, error) {
		if err := tx.CheckMinion(r.Attempt.Caller); err != nil {
			return "", err
		}
		first, err := s.firstAttempt(ctx, tx, r)
		if isLast = err == nil && r.isLast(tx); isLast {
			s.answering[r.Attempt.Nonce] = this
		}
		return first, err
	})
	if err != nil {
		return err
	}
	err = start(numberOf(first))
	if isLast {
		s.endAttempt(r, ctx.Err() == nil && !wire.CutShort(err))
	}
	return err
}

// firstAttempt notes an attempt, and returns the nonce of the first that the minion made of its request.
func (s *Service) firstAttempt(ctx context.Context, tx *store.Tx, r Request) (string, error) {
	if seen := tx.Deliveries.Get(r.Attempt.nonceID()); seen != nil {
		return seen.Digest, nil
	}
	if err := r.Attempt.checkAge(tx); err != nil {
		return "", err
	}
	first := r.Attempt.Nonce
	if last := r.last(tx); last != nil {
		// A request whose sender has gone may have been overtaken by its next attempt.
		if err := ctx.Err(); err != nil {
			return "", err
		}
		earlier := Attempt{Caller: r.Attempt.Caller, Nonce: strings.TrimSuffix(last.Digest, answeredMark)}
		if seen := tx.Deliveries.Get(earlier.nonceID()); seen != nil && (s.repeats(r, last) || r.answerWasLost(tx, last, seen.Digest)) {
			first = seen.Digest
		}
	}
	r.Attempt.note(tx, first)
	remember(tx, r.contentID(), r.Attempt.Nonce)
	return first, nil
}

// answerWasLost reports whether the minion has had the time to send a request again, and has not asked for the returns of the
// job that the last one started.
func (r Request) answerWasLost(tx *store.Tx, last *record.Delivery, first string) bool {
	if !r.Polled || tx.Now-(last.Until-resendRetention.Microseconds()) < resendTimeout.Microseconds() {
		return false
	}
	jid := tx.LastSent(r.Attempt.Caller.Minion(), numberOf(first).Epoch).JID
	return jid != "" && tx.Deliveries.Get(r.Attempt.polledID(jid)) == nil
}

func (a Attempt) polledID(jid string) string { return a.rowID("polled " + jid) }

// Polled notes that a minion has asked for the returns of its job, and so has got the answer that named it.
func (s *Service) Polled(a Attempt, jid string) error {
	return s.store.Do(func(tx *store.Tx) error {
		if id := a.polledID(jid); tx.Deliveries.Get(id) == nil {
			// It outlasts the rows of all attempts, which come within resendRetention.
			tx.Append(record.Cause{}, &record.Delivery{ID: id, Until: tx.Now + nonceRetention.Microseconds()})
		}
		return nil
	})
}

func numberOf(nonce string) wire.Number {
	hash := fnv.New64a()
	hash.Write([]byte(nonce))
	return wire.Number{Epoch: hash.Sum64(), Counter: 1}
}
