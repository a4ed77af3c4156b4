package runners

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// changeKeys moves the selected keys that are in one of the groups from. As Salt does, it returns all keys that their
// ids then have.
func changeKeys(env *Env, selector keySelector, to record.KeyState, from map[string]bool) (*value.Dict, error) {
	var after []listedKey
	err := env.Commit(func(tx *store.Tx) error {
		keys, err := selector.keys(tx.State)
		if err != nil {
			return err
		}
		// Deleting what is gone is no failure, so that a clean-up can run twice.
		settled := func(key listedKey) bool { return from[key.group] || key.group == groupOfState[to] }
		if to != record.Deleted && !slices.ContainsFunc(keys, settled) {
			return fmt.Errorf("no key that can be %s matches", to)
		}
		for _, key := range keys {
			if from[key.group] {
				moveKey(tx, env, key, to)
			}
		}
		for _, key := range keys {
			after = append(after, keysOf(tx.State, key.id)...)
		}
		return nil
	})
	return grouped(after, nil), err
}

// moveKey gives a key a state. An id has one key, so accepting another first deletes that, and all that belongs to it.
func moveKey(tx *store.Tx, env *Env, key listedKey, to record.KeyState) {
	own := tx.Keys.Get(key.id)
	if key.group == DeniedKeys && (to == record.Deleted || to == record.Rejected && own != nil) {
		tx.Append(env.Effect, &record.Denied{ID: key.id})
		tx.AppendChange(env.User, env.Effect, "natron/keys/denied/deleted", value.NewDict("id", key.id))
		return
	}
	if own != nil && own.Public != key.public {
		tx.AppendBy(env.User, env.Effect, &record.Key{ID: own.ID, Public: own.Public, State: record.Deleted})
	}
	tx.AppendBy(env.User, env.Effect, &record.Key{ID: key.id, Public: key.public, State: to})
}

type acceptArgs[S keySelector] struct {
	matchArgs[S]
	IncludeRejected bool `arg:"include_rejected" doc:"Accept rejected keys too."`
	IncludeDenied   bool `arg:"include_denied" doc:"Accept denied keys too, in place of those that their ids have."`
}

func keyAccept[S keySelector](_ context.Context, env *Env, a acceptArgs[S]) (*value.Dict, error) {
	return changeKeys(env, a.Match, record.Accepted, map[string]bool{PendingKeys: true, RejectedKeys: a.IncludeRejected, DeniedKeys: a.IncludeDenied})
}

type rejectArgs[S keySelector] struct {
	matchArgs[S]
	IncludeAccepted bool `arg:"include_accepted" doc:"Reject accepted keys too."`
	IncludeDenied   bool `arg:"include_denied" doc:"Reject denied keys too."`
}

func keyReject[S keySelector](_ context.Context, env *Env, a rejectArgs[S]) (*value.Dict, error) {
	return changeKeys(env, a.Match, record.Rejected, map[string]bool{PendingKeys: true, AcceptedKeys: a.IncludeAccepted, DeniedKeys: a.IncludeDenied})
}

func keyDelete[S keySelector](_ context.Context, env *Env, a matchArgs[S]) (*value.Dict, error) {
	return changeKeys(env, a.Match, record.Deleted, map[string]bool{PendingKeys: true, AcceptedKeys: true, RejectedKeys: true, DeniedKeys: true})
}

type preseedArgs struct {
	ID     string `arg:"id,required" doc:"The minion's id."`
	Public string `arg:"pub,required" doc:"Its public key. For Salt's minion, the text of minion.pub."`
}

// storedKey returns the text under which a minion's public key, of either kind, is stored.
func storedKey(env *Env, public string) (string, error) {
	public = strings.TrimSpace(public)
	switch {
	case !wire.IsSaltKey(public):
		return public, bus.CheckPublic(public)
	case env.ParseSaltKey == nil:
		return "", errors.New("the key is that of Salt's minion, which needs salt_protocol: True on the master")
	}
	return env.ParseSaltKey(public)
}

func keyPreseed(_ context.Context, env *Env, a preseedArgs) (*value.Dict, error) {
	public, err := storedKey(env, a.Public)
	if err := errors.Join(wire.CheckID(a.ID), err); err != nil {
		return nil, err
	}
	key := listedKey{AcceptedKeys, a.ID, public}
	return grouped([]listedKey{key}, nil), env.Commit(func(tx *store.Tx) error {
		switch tx.Accepted(a.ID) {
		case "":
			moveKey(tx, env, key, record.Accepted)
		case public:
		default:
			return fmt.Errorf("%s already has another accepted key; delete that first", a.ID)
		}
		return nil
	})
}

type genArgs struct {
	ID   string `arg:"id_" doc:"Has no effect."`
	Size int    `arg:"keysize" doc:"Has no effect: keys are Ed25519."`
}

func keyGen(context.Context, *Env, genArgs) (*value.Dict, error) {
	key := bus.NewKey()
	return value.NewDict("priv", value.Marked(string(key.Seed()), value.Secret), "pub", key.Public()), nil
}

type genAcceptArgs struct {
	ID    string `arg:"id_,required" doc:"The minion's id."`
	Size  int    `arg:"keysize" doc:"Has no effect: keys are Ed25519."`
	Force bool   `arg:"force" doc:"Replace an accepted key. Otherwise the result is empty if there is one."`
}

func keyGenAccept(ctx context.Context, env *Env, a genAcceptArgs) (*value.Dict, error) {
	pair, err := keyGen(ctx, env, genArgs{})
	if err = errors.Join(err, wire.CheckID(a.ID)); err != nil {
		return nil, err
	}
	err = env.Commit(func(tx *store.Tx) error {
		if tx.Accepted(a.ID) != "" && !a.Force {
			pair = value.NewDict()
		} else {
			moveKey(tx, env, listedKey{AcceptedKeys, a.ID, pair.Str("pub")}, record.Accepted)
		}
		return nil
	})
	return pair, err
}

func listenerList(_ context.Context, env *Env, _ none) (*value.Dict, error) {
	listeners := value.NewDict()
	return listeners, env.View(func(s *store.State) {
		for _, name := range s.Listeners.Keys() {
			listener := s.Listeners.Get(name)
			shown := bus.Fingerprint(listener.Public)
			if listener.Suspended {
				shown += " (suspended)"
			}
			listeners.Set(name, shown)
		}
	})
}

type listenerArgs struct {
	Name string `arg:"name,required" doc:"The listener's name."`
}

type listenerAddArgs struct {
	listenerArgs
	Public string `arg:"pub,required" doc:"Its public key."`
}

func changeListener(tx *store.Tx, env *Env, change string, listener *record.Listener) {
	tx.Append(env.Effect, listener)
	tx.AppendChange(env.User, env.Effect, "natron/listeners/"+change, value.NewDict("name", listener.Name))
}

func listenerAdd(_ context.Context, env *Env, a listenerAddArgs) (bool, error) {
	if err := errors.Join(wire.CheckID(a.Name), bus.CheckPublic(a.Public)); err != nil {
		return false, err
	}
	return true, env.Commit(func(tx *store.Tx) error {
		if known := tx.Listeners.Get(a.Name); known != nil && known.Public != a.Public {
			return fmt.Errorf("there is already a listener %s; revoke it first", a.Name)
		}
		changeListener(tx, env, "added", &record.Listener{Name: a.Name, Public: a.Public})
		return nil
	})
}

func listenerResume(_ context.Context, env *Env, a listenerArgs) (bool, error) {
	return true, env.Commit(func(tx *store.Tx) error {
		known := tx.Listeners.Get(a.Name)
		if known == nil {
			return fmt.Errorf("there is no listener %q", a.Name)
		}
		changeListener(tx, env, "resumed", &record.Listener{Name: a.Name, Public: known.Public})
		return nil
	})
}

func listenerRevoke(_ context.Context, env *Env, a listenerArgs) (bool, error) {
	return true, env.Commit(func(tx *store.Tx) error {
		if tx.Listeners.Get(a.Name) == nil {
			return fmt.Errorf("there is no listener %q", a.Name)
		}
		changeListener(tx, env, "revoked", &record.Listener{Name: a.Name})
		return nil
	})
}
