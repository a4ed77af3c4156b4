package runners

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

var keyFunctions = []*Func{
	fn.New("key.list_all", "List the keys by state.", keyListAll, fn.ReadOnly, fn.Atomic),
	fn.New("key.name_match", "List the keys whose ids match.", keyNameMatch, fn.ReadOnly, fn.Atomic),
	fn.New("key.finger", "Return the fingerprints of keys.", keyFinger, fn.ReadOnly, fn.Atomic),
	fn.New("key.finger_master", "Return the master's fingerprint, for master_finger.", keyFingerMaster, fn.ReadOnly, fn.Atomic),
	fn.New("key.accept", "Accept pending keys.", keyAccept, fn.Atomic),
	fn.New("key.preseed", "Accept a public key before its minion has connected.", keyPreseed, fn.Atomic),
	fn.New("key.reject", "Reject pending keys.", keyReject, fn.Atomic),
	fn.New("key.delete", "Delete keys.", keyDelete, fn.Atomic),
}

// keyGroups are Salt's names for the states of a key.
var keyGroups = map[record.KeyState]string{record.Accepted: "minions", record.Pending: "minions_pre", record.Rejected: "minions_rejected"}

type matchArgs struct {
	Match fn.Names `arg:"match,required" doc:"Ids, or globs of ids."`
}

func (a matchArgs) keys(s *store.State) []*record.Key {
	var keys []*record.Key
	for _, id := range s.Keys.Keys() {
		if slices.ContainsFunc(a.Match, func(pattern string) bool { return glob.Match(pattern, id) }) {
			keys = append(keys, s.Keys.Get(id))
		}
	}
	return keys
}

func grouped(keys []*record.Key) *value.Dict {
	groups := value.NewDict()
	for _, key := range keys {
		list, _ := value.Items(groups.Get(keyGroups[key.State]))
		groups.Set(keyGroups[key.State], value.NewList(append(list, key.ID)...))
	}
	return groups
}

func keyNameMatch(_ context.Context, env *Env, a matchArgs) (groups *value.Dict, err error) {
	err = env.View(func(s *store.State) { groups = grouped(a.keys(s)) })
	return groups, err
}

func keyListAll(ctx context.Context, env *Env, _ none) (*value.Dict, error) {
	all := value.NewDict()
	for _, group := range []string{"minions", "minions_pre", "minions_rejected", "minions_denied"} {
		all.Set(group, value.NewList())
	}
	groups, err := keyNameMatch(ctx, env, matchArgs{fn.Names{"*"}})
	all.Update(groups)
	return all, err
}

func keyFinger(_ context.Context, env *Env, a matchArgs) (*value.Dict, error) {
	groups := value.NewDict()
	return groups, env.View(func(s *store.State) {
		for _, key := range a.keys(s) {
			value.Merge(groups, value.NewDict(keyGroups[key.State], value.NewDict(key.ID, bus.Fingerprint(key.Public))), false)
		}
	})
}

func keyFingerMaster(_ context.Context, env *Env, _ none) (*value.Dict, error) {
	return value.NewDict("local", value.NewDict("master.pub", env.Fingerprint)), nil
}

// change moves the matching keys that are in one of the states from, and returns those that are then in the state to.
func (a matchArgs) change(env *Env, to record.KeyState, from ...record.KeyState) (groups *value.Dict, err error) {
	err = env.Commit(func(tx *store.Tx) error {
		var done []*record.Key
		for _, key := range a.keys(tx.State) {
			if slices.Contains(from, key.State) {
				changed := &record.Key{ID: key.ID, Public: key.Public, State: to}
				if tx.Append(env.Effect, changed); to != record.Deleted {
					key = changed
				}
			} else if key.State != to {
				continue
			}
			done = append(done, key)
		}
		if groups = grouped(done); done == nil {
			return fmt.Errorf("no key that can be %s matches %s", to, value.Show(value.Strings(a.Match)))
		}
		return nil
	})
	return groups, err
}

type acceptArgs struct {
	matchArgs
	IncludeRejected bool `arg:"include_rejected" doc:"Accept rejected keys too."`
}

func keyAccept(_ context.Context, env *Env, a acceptArgs) (*value.Dict, error) {
	if a.IncludeRejected {
		return a.change(env, record.Accepted, record.Pending, record.Rejected)
	}
	return a.change(env, record.Accepted, record.Pending)
}

type rejectArgs struct {
	matchArgs
	IncludeAccepted bool `arg:"include_accepted" doc:"Reject accepted keys too."`
}

func keyReject(_ context.Context, env *Env, a rejectArgs) (*value.Dict, error) {
	if a.IncludeAccepted {
		return a.change(env, record.Rejected, record.Pending, record.Accepted)
	}
	return a.change(env, record.Rejected, record.Pending)
}

func keyDelete(_ context.Context, env *Env, a matchArgs) (*value.Dict, error) {
	return a.change(env, record.Deleted, record.Pending, record.Accepted, record.Rejected)
}

type preseedArgs struct {
	ID     string `arg:"id,required" doc:"The minion's id."`
	Public string `arg:"pub,required" doc:"Its public key."`
}

func keyPreseed(_ context.Context, env *Env, a preseedArgs) (*value.Dict, error) {
	if err := errors.Join(wire.CheckID(a.ID), bus.CheckPublic(a.Public)); err != nil {
		return nil, err
	}
	key := &record.Key{ID: a.ID, Public: a.Public, State: record.Accepted}
	return grouped([]*record.Key{key}), env.Commit(func(tx *store.Tx) error {
		switch accepted := tx.Accepted(a.ID); accepted {
		case "":
			tx.Append(env.Effect, key)
		case a.Public:
		default:
			return fmt.Errorf("%s already has another accepted key; delete that first", a.ID)
		}
		return nil
	})
}
