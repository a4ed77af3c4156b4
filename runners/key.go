package runners

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

func keyFunctions() []*Func {
	return []*Func{
		fn.New("key.list", "List the keys of one state.", keyList, fn.ReadOnly, fn.Atomic),
		fn.New("key.list_all", "List the keys by state.", keyListAll, fn.ReadOnly, fn.Atomic),
		fn.New("key.name_match", "List the keys whose ids match.", keyNameMatch, fn.ReadOnly, fn.Atomic),
		fn.New("key.print", "Return public keys.", keyPrint, fn.ReadOnly, fn.Atomic),
		fn.New("key.kinds", "Return the kind of minion, salt or natron, that has each key.", keyKinds, fn.ReadOnly, fn.Atomic),
		fn.New("key.finger", "Return the fingerprints of keys.", keyFinger, fn.ReadOnly, fn.Atomic),
		fn.New("key.finger_master", "Return the master's fingerprint, for master_finger.", keyFingerMaster, fn.ReadOnly, fn.Atomic),
		fn.New("key.accept", "Accept pending keys.", keyAccept[idGlobs], fn.Atomic),
		fn.New("key.accept_dict", "Accept the pending keys that a map names by state.", keyAccept[idsByState], fn.Atomic),
		fn.New("key.reject", "Reject pending keys.", keyReject[idGlobs], fn.Atomic),
		fn.New("key.reject_dict", "Reject the pending keys that a map names by state.", keyReject[idsByState], fn.Atomic),
		fn.New("key.delete", "Delete keys.", keyDelete[idGlobs], fn.Atomic),
		fn.New("key.delete_dict", "Delete the keys that a map names by state.", keyDelete[idsByState], fn.Atomic),
		fn.New("key.preseed", "Accept a public key before its minion has connected.", keyPreseed, fn.Atomic),
		fn.New("key.gen", "Return a new key pair.", keyGen, fn.Atomic, fn.Reveals),
		fn.New("key.gen_accept", "Return a new key pair, and accept it for an id.", keyGenAccept, fn.Atomic, fn.Reveals),
		fn.New("minions.connected", "List the minions that are connected.", minionsConnected, fn.ReadOnly, fn.Atomic),
		fn.New("listener.list", "Return the fingerprint of each key that may follow live events.", listenerList, fn.ReadOnly, fn.Atomic),
		fn.New("listener.add", "Let a public key follow live events with any NATS client.", listenerAdd, fn.Atomic),
		fn.New("listener.resume", "Let a listener in again that a restore has suspended.", listenerResume, fn.Atomic),
		fn.New("listener.revoke", "Revoke a listener's key, and cut it off.", listenerRevoke, fn.Atomic),
	}
}

// Salt's names for the states of a key.
const (
	AcceptedKeys = "minions"
	PendingKeys  = "minions_pre"
	RejectedKeys = "minions_rejected"
	DeniedKeys   = "minions_denied"
)

var (
	keyGroups    = []string{AcceptedKeys, PendingKeys, RejectedKeys, DeniedKeys}
	groupOfState = map[record.KeyState]string{record.Accepted: AcceptedKeys, record.Pending: PendingKeys, record.Rejected: RejectedKeys}
)

type listedKey struct{ group, id, public string }

// keysOf returns an id's own key and its denied one, as far as it has them.
func keysOf(s *store.State, id string) (keys []listedKey) {
	if key := s.Keys.Get(id); key != nil {
		keys = append(keys, listedKey{groupOfState[key.State], id, key.Public})
	}
	if denied := s.Denied.Get(id); denied != nil {
		keys = append(keys, listedKey{DeniedKeys, id, denied.Public})
	}
	return keys
}

// keySelector is an argument that names keys.
type keySelector interface {
	keys(*store.State) ([]listedKey, error)
}

// idGlobs are ids or globs of ids. Event text in one stands for itself, so that an event cannot name every key.
type idGlobs []string

func (g *idGlobs) SetArg(e value.Entry) error {
	if value.Marks(e.Value)&value.Event != 0 {
		e.Value = value.MapLeaves(e.Value, escapeEventText)
	}
	return (*fn.Names)(g).SetArg(e)
}

func escapeEventText(leaf any) any {
	text, ok := leaf.(*value.Text)
	if !ok {
		return leaf
	}
	// No id has any of these characters, nor a slash.
	neutral := strings.NewReplacer("*", "/", "?", "/", "[", "/", "]", "/", ",", "/")
	var pattern strings.Builder
	for part, span := range text.Parts() {
		if span.Mark&value.Event != 0 {
			part = neutral.Replace(part)
		}
		pattern.WriteString(part)
	}
	return pattern.String()
}

func (g idGlobs) keys(s *store.State) (keys []listedKey, _ error) {
	ids := slices.Clone(g)
	if slices.ContainsFunc(g, func(pattern string) bool { return !glob.IsLiteral(pattern) }) {
		ids = slices.DeleteFunc(append(s.Keys.Keys(), s.Denied.Keys()...), func(id string) bool { return !matchesAny(g, id) })
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		keys = append(keys, keysOf(s, id)...)
	}
	return keys, nil
}

// idsByState has a list of ids under each state, or a map from id to the public key that it must still have.
type idsByState []listedKey

func (b *idsByState) SetArg(e value.Entry) error {
	wrong := fmt.Errorf("want a map from %s to ids", strings.Join(keyGroups, ", "))
	groups, ok := value.Repack(e.Value)
	if !ok {
		return wrong
	}
	for name, members := range groups.All() {
		group := value.Str(name)
		if !slices.Contains(keyGroups, group) {
			return wrong
		}
		if publics, ok := members.(*value.Dict); ok {
			for id, public := range publics.All() {
				*b = append(*b, listedKey{group, value.Str(id), value.Str(public)})
			}
			continue
		}
		ids, err := fn.Convert[[]string](members)
		if err != nil {
			return wrong
		}
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			*b = append(*b, listedKey{group: group, id: id})
		}
	}
	return nil
}

func (b idsByState) keys(s *store.State) (keys []listedKey, _ error) {
	for _, want := range b {
		have := keysOf(s, want.id)
		i := slices.IndexFunc(have, func(key listedKey) bool { return key.group == want.group })
		if want.public != "" && (i < 0 || have[i].public != want.public) {
			return nil, fmt.Errorf("the key of %s has changed since it was listed, so nothing was changed", want.id)
		}
		if i >= 0 {
			keys = append(keys, have[i])
		}
	}
	return keys, nil
}

// grouped returns the ids of keys by state, or with detail what that gives for each.
func grouped(keys []listedKey, detail func(public string) string) *value.Dict {
	slices.SortStableFunc(keys, func(a, b listedKey) int { return strings.Compare(strings.ToLower(a.id), strings.ToLower(b.id)) })
	groups := value.NewDict()
	for _, group := range keyGroups {
		members := value.NewDict()
		for _, key := range keys {
			if key.group == group && detail != nil {
				members.Set(key.id, detail(key.public))
			} else if key.group == group {
				members.Set(key.id, nil)
			}
		}
		if members.Len() > 0 && detail != nil {
			groups.Set(group, members)
		} else if members.Len() > 0 {
			groups.Set(group, value.NewList(members.Keys()...))
		}
	}
	return groups
}

type matchArgs[S keySelector] struct {
	Match S `arg:"match,required" doc:"Ids or globs of ids; for the _dict functions, a map from state to ids."`
}

func (g idGlobs) list(env *Env, detail func(string) string) (groups *value.Dict, err error) {
	var keys []listedKey
	stopped := env.View(func(s *store.State) { keys, err = g.keys(s) })
	return grouped(keys, detail), errors.Join(stopped, err)
}

func keyNameMatch(_ context.Context, env *Env, a matchArgs[idGlobs]) (*value.Dict, error) {
	return a.Match.list(env, nil)
}

func keyPrint(_ context.Context, env *Env, a matchArgs[idGlobs]) (*value.Dict, error) {
	return a.Match.list(env, func(public string) string { return public })
}

func keyKinds(_ context.Context, env *Env, a matchArgs[idGlobs]) (*value.Dict, error) {
	return a.Match.list(env, wire.KeyKind)
}

func keyListAll(_ context.Context, env *Env, _ none) (*value.Dict, error) {
	all := value.NewDict()
	for _, group := range keyGroups {
		all.Set(group, value.NewList())
	}
	groups, err := idGlobs{"*"}.list(env, nil)
	all.Update(groups)
	return all, err
}

type keyStateArgs struct {
	State string `arg:"match,required" doc:"accepted, unaccepted (or pre), rejected, denied or all."`
}

func keyList(ctx context.Context, env *Env, a keyStateArgs) (*value.Dict, error) {
	all, err := keyListAll(ctx, env, none{})
	for prefix, group := range map[string]string{"acc": AcceptedKeys, "pre": PendingKeys, "un": PendingKeys, "rej": RejectedKeys, "den": DeniedKeys} {
		if strings.HasPrefix(a.State, prefix) {
			return value.NewDict(group, all.Get(group)), err
		}
	}
	if a.State != "all" {
		return nil, fmt.Errorf("the state is %q, want accepted, unaccepted, rejected, denied or all", a.State)
	}
	return all, err
}

type fingerArgs struct {
	matchArgs[idGlobs]
	modules.FingerArgs
}

func keyFinger(_ context.Context, env *Env, a fingerArgs) (*value.Dict, error) {
	groups, err := a.Match.list(env, bus.Fingerprint)
	own, stopped := masterFingerprints(env)
	for _, name := range own.Keys() {
		if !matchesAny(a.Match, value.Str(name)) {
			own.Delete(name)
		}
	}
	if own.Len() > 0 {
		groups.Set("local", own)
	}
	return groups, errors.Join(a.Check(), err, stopped)
}

func keyFingerMaster(_ context.Context, env *Env, a modules.FingerArgs) (*value.Dict, error) {
	own, err := masterFingerprints(env)
	return value.NewDict("local", own), errors.Join(a.Check(), err)
}

// masterFingerprints returns the values for master_finger. If Salt's minions are served, master.pub is what it was under
// Salt's master, and natron.pub is for Natron's minions.
func masterFingerprints(env *Env) (*value.Dict, error) {
	own := value.NewDict("master.pub", env.Fingerprint)
	if env.ParseSaltKey == nil {
		return own, nil
	}
	return own, env.View(func(s *store.State) {
		if identity := s.SaltIdentity(); identity != nil {
			own.Set("master.pub", bus.Fingerprint(identity.PublicKey))
			own.Set("natron.pub", env.Fingerprint)
		}
	})
}
