package keys

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/crypt"
)

// voucherLifetime is how long a voucher may be sent, and then how long its key may take the place of the minion's own.
const voucherLifetime = time.Hour

// noteNextKey stores the key that a minion vouches for in the event salt/minion/ID/next_key. The voucher is signed, since
// permission to run event.send on a minion must not be enough to take its id.
func (s *Service) noteNextKey(tx *store.Tx, r *record.Record) {
	event, ok := r.Body.(*record.Event)
	if !ok || r.Sender == "" || !strings.HasSuffix(event.Name, "/next_key") || event.Name != "salt/minion/"+r.Sender+"/next_key" {
		return
	}
	next, err := vouchedKey(tx.State, r.Sender, value.Str(event.Fields.Dict("data").Get("voucher")))
	if err != nil {
		tx.After(func() { s.log.Warn("a minion's next key is refused", "id", r.Sender, "cause", err) })
		return
	}
	tx.Append(r.Effect(), &record.NextKey{ID: r.Sender, Public: next, Until: tx.Now + voucherLifetime.Microseconds()})
}

// vouchedKey returns the key that a voucher names, if a minion's accepted key has signed it.
func vouchedKey(state *store.State, id, text string) (string, error) {
	voucher, err := bus.ParseVoucher(text)
	if err != nil {
		return "", err
	}
	if time.Since(voucher.Made).Abs() > voucherLifetime {
		return "", fmt.Errorf("the voucher is dated %s, more than an hour from now; make a new one, and check the minion's clock",
			voucher.Made.UTC().Format(time.RFC3339))
	}
	current := state.Accepted(id)
	if wire.IsSaltKey(current) {
		key, _, err := crypt.ParsePublic(current)
		if err != nil {
			return "", err
		}
		return voucher.Next, errors.Join(voucher.VerifyRSA(id, key), bus.CheckPublic(voucher.Next))
	}
	_, next, err := crypt.ParsePublic(voucher.Next)
	return next, errors.Join(voucher.Verify(id, current), err)
}

// isNextKey reports whether the accepted key of a minion's id has vouched for the key that it signs in with.
func isNextKey(tx *store.Tx, minion wire.Caller) bool {
	next := tx.NextKeys.Get(minion.Minion())
	return next != nil && next.Public == minion.Key() && tx.Now < next.Until
}

// replaceKey gives an id its next key, and keeps its grains, mine and pillar. The old key is deleted like any other, so its
// connections are closed and its open jobs end: the new minion cannot know which of those have started.
func replaceKey(tx *store.Tx, minion wire.Caller) *record.Key {
	id := minion.Minion()
	known, mine, pillar := tx.Minions.Get(id), tx.Mine(id), tx.Pillars.Get(id)
	keep := func(body record.Body) { tx.AppendRecord(&record.Record{Sender: id, Body: body}) }
	key := &record.Key{ID: id, Public: minion.Key(), State: record.Accepted, Replacing: true}
	tx.Append(record.Cause{}, &record.Key{ID: id, Public: tx.Accepted(id), State: record.Deleted, Replacing: true})
	tx.Append(record.Cause{}, key)
	if known != nil {
		keep(&record.Grains{Grains: known.Grains})
	}
	if len(mine) > 0 {
		keep(&record.Mine{Set: mine})
	}
	if pillar != nil {
		keep(&record.Pillar{Pillar: pillar.Pillar})
	}
	return key
}
