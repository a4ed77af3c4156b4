package keys

import (
	"context"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// refusalInterval is the least time between two events for the same refusal of one id.
const refusalInterval = time.Minute

// refusals holds when each refusal was last announced. It belongs to the writer's loop, and has entries only for ids
// that have a key.
type refusals map[string]map[string]int64

func (r refusals) due(id, act string, now int64) bool {
	if now-r[id][act] < refusalInterval.Microseconds() {
		return false
	}
	if r[id] == nil {
		r[id] = map[string]int64{}
	}
	r[id][act] = now
	return true
}

// Admit decides on a minion that has proved its key, and records the sign-in.
func (s *Service) Admit(_ context.Context, minion wire.Caller) (bool, error) {
	act, err := s.decide(minion, true)
	return act == "accept", err
}

// Vouched is the outcome of a sign-in with a key that may replace the accepted one, once the minion has proved that it has it.
const Vouched = "vouched"

// SignIn is Admit for a minion that has only named its key. It returns Vouched, or Salt's word for the outcome: accept, pend,
// reject, denied or full.
func (s *Service) SignIn(_ context.Context, minion wire.Caller) (string, error) {
	return s.decide(minion, false)
}

func (s *Service) decide(minion wire.Caller, proved bool) (string, error) {
	if !minion.IsMinion() {
		return "", wire.ErrNotAllowed
	}
	policy := record.Pending
	if !s.Accepted(minion) {
		policy = s.keyPolicy(minion.Minion())
	}
	return store.Decide(s.store, func(tx *store.Tx) (string, error) {
		if !proved && isNextKey(tx, minion) {
			return Vouched, nil
		}
		act, subject := s.signIn(tx, minion, policy), minion.Minion()
		if act == "full" {
			subject = ""
		}
		if act == "accept" || s.refusals.due(subject, act, tx.Now) {
			s.announceSignIn(tx, minion, act)
		}
		return act, nil
	})
}

// signIn stores a new key in the state that the policy gives it, and returns Salt's word for the outcome.
func (s *Service) signIn(tx *store.Tx, minion wire.Caller, policy record.KeyState) (act string) {
	key := tx.Keys.Get(minion.Minion())
	switch {
	case key == nil && policy != record.Accepted && s.tooManyKeys(tx):
		return "full"
	case key == nil, key.State == record.Pending && key.Public == minion.Key() && policy != record.Pending:
		key = &record.Key{ID: minion.Minion(), Public: minion.Key(), State: policy}
		tx.Append(record.Cause{}, key)
	case isNextKey(tx, minion):
		key = replaceKey(tx, minion)
	case key.State != record.Rejected && key.Public != minion.Key():
		return "denied"
	}
	return map[record.KeyState]string{record.Accepted: "accept", record.Pending: "pend", record.Rejected: "reject"}[key.State]
}

func (s *Service) tooManyKeys(tx *store.Tx) bool {
	room := s.options.MaxPendingKeys
	if tx.Keys.Len() < room {
		return false
	}
	for _, key := range tx.Keys.All() {
		if key.State != record.Accepted {
			room--
		}
	}
	return room <= 0
}

func (s *Service) announceSignIn(tx *store.Tx, minion wire.Caller, act string) {
	warn := func(why string) {
		tx.After(func() { s.log.Warn("a minion was refused: "+why, "id", minion.Minion()) })
	}
	switch act {
	case "denied":
		if known := tx.Denied.Get(minion.Minion()); known == nil || known.Public != minion.Key() {
			tx.Append(record.Cause{}, &record.Denied{ID: minion.Minion(), Public: minion.Key()})
		}
		warn("its id has another key; delete that one if the minion was reinstalled")
	case "full":
		warn(fmt.Sprintf("%d keys are pending or rejected; accept or delete some, or raise max_pending_keys", s.options.MaxPendingKeys))
	}
	tx.Append(record.Cause{}, &record.Event{Name: "salt/auth", Fields: value.NewDict(
		"result", act == "accept" || act == "pend", "act", act, "id", minion.Minion(), "pub", minion.Key())})
}
