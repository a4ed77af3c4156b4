package intake

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// nonceRetention is how long an attempt is known by its nonce. After that only its time gives it away.
	nonceRetention = 24 * time.Hour
	// forever is the Until of a row that never expires.
	forever = math.MaxInt64
)

// Why an attempt takes no effect.
var (
	ErrRepeated = errors.New("it has been carried out before")
	ErrTooOld   = errors.New("it is dated more than a day ago, so it may be a recording; check the minion's clock")
)

// Attempt is one sending of a request by Salt's minion. Its bytes can arrive again: from a member that asks a second leader,
// or from whoever has recorded them.
type Attempt struct {
	Caller wire.Caller
	// Nonce differs each time that the minion sends.
	Nonce string
	// Sent is by the minion's clock, and zero if its version of the protocol has no time.
	Sent time.Time
	// Lasting is set for a request that is rare enough to be remembered for good.
	Lasting bool
}

// rowID returns the id under which the store's deliveries hold a fact about the minion.
func (a Attempt) rowID(name string) string { return "minion\x00" + a.Caller.Minion() + "\x00" + name }

func (a Attempt) nonceID() string { return a.rowID("nonce " + a.Nonce) }

// Once notes an attempt in the commit of its effect, or returns why it must have none.
func (a Attempt) Once(tx *store.Tx) error {
	if tx.Deliveries.Get(a.nonceID()) != nil {
		return ErrRepeated
	}
	if err := a.checkAge(tx); err != nil {
		return err
	}
	a.note(tx, "")
	return nil
}

// Once notes an attempt whose effect is outside the log.
func (s *Service) Once(a Attempt) error { return s.store.Do(a.Once) }

// checkAge refuses an attempt whose nonce may have been forgotten. A time from before the minion's clock was first seen to be
// right is let through: it is that of a clock which was never set, and such a minion would lose all its events.
func (a Attempt) checkAge(tx *store.Tx) error {
	if a.Sent.IsZero() {
		return nil
	}
	id, age := a.rowID("clock"), time.Since(a.Sent)
	clock := tx.Deliveries.Get(id)
	switch {
	case clock == nil && age.Abs() < nonceRetention:
		tx.Append(record.Cause{}, &record.Delivery{ID: id, Digest: strconv.FormatInt(a.Sent.Unix(), 10), Until: forever})
	case clock != nil && age >= nonceRetention:
		if rightSince, _ := strconv.ParseInt(clock.Digest, 10, 64); a.Sent.Add(nonceRetention).Unix() > rightSince {
			return ErrTooOld
		}
	}
	return nil
}

// note remembers the nonce, with a text, until the attempt is too old even by a clock that is ahead.
func (a Attempt) note(tx *store.Tx, text string) {
	ahead := min(max(time.Until(a.Sent), 0), nonceRetention)
	until := tx.Now + (nonceRetention + ahead).Microseconds()
	if a.Lasting {
		until = forever
	}
	tx.Append(record.Cause{}, &record.Delivery{ID: a.nonceID(), Digest: text, Until: until})
}
