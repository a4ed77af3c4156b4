package master

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// refusalPause is the least time between two events for the same refusal of one id.
const refusalPause = time.Minute

// refusals holds when each refusal was last announced. It belongs to the writer's loop, and has entries only for ids
// that have a key.
type refusals map[string]map[string]int64

func (r refusals) due(id, act string, now int64) bool {
	if now-r[id][act] < refusalPause.Microseconds() {
		return false
	}
	if r[id] == nil {
		r[id] = map[string]int64{}
	}
	r[id][act] = now
	return true
}

// Admit decides on a minion that has proved its key, and records the sign-in.
func (m *master) Admit(_ context.Context, minion bus.Peer) (bool, error) {
	policy := record.Pending
	if !m.Accepted(minion) {
		policy = m.keyPolicy(minion.Minion)
	}
	act, err := store.Decide(m.Store, func(tx *store.Tx) (string, error) {
		act, subject := m.signIn(tx, minion, policy), minion.Minion
		if act == "full" {
			subject = ""
		}
		if act == "accept" || m.refusals.due(subject, act, tx.Now) {
			m.announceSignIn(tx, minion, act)
		}
		return act, nil
	})
	return act == "accept", err
}

// signIn stores a new key in the state that the policy gives it, and returns Salt's word for the outcome.
func (m *master) signIn(tx *store.Tx, minion bus.Peer, policy record.KeyState) (act string) {
	key := tx.Keys.Get(minion.Minion)
	switch {
	case key == nil && policy != record.Accepted && m.tooManyKeys(tx):
		return "full"
	case key == nil, key.State == record.Pending && key.Public == minion.Key && policy != record.Pending:
		key = &record.Key{ID: minion.Minion, Public: minion.Key, State: policy}
		tx.Append(record.Cause{}, key)
	case key.State != record.Rejected && key.Public != minion.Key:
		return "denied"
	}
	return map[record.KeyState]string{record.Accepted: "accept", record.Pending: "pend", record.Rejected: "reject"}[key.State]
}

func (m *master) tooManyKeys(tx *store.Tx) bool {
	room := m.fleet.MaxPendingKeys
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

func (m *master) announceSignIn(tx *store.Tx, minion bus.Peer, act string) {
	warn := func(why string) {
		tx.After(func() { m.options.Log.Warn("a minion was refused: "+why, "id", minion.Minion) })
	}
	switch act {
	case "denied":
		if known := tx.Denied.Get(minion.Minion); known == nil || known.Public != minion.Key {
			tx.Append(record.Cause{}, &record.Denied{ID: minion.Minion, Public: minion.Key})
		}
		warn("its id has another key; delete that one if the minion was reinstalled")
	case "full":
		warn(fmt.Sprintf("%d keys are pending or rejected; accept or delete some, or raise max_pending_keys", m.fleet.MaxPendingKeys))
	}
	tx.Append(record.Cause{}, &record.Event{Name: "salt/auth", Fields: value.NewDict(
		"result", act == "accept" || act == "pend", "act", act, "id", minion.Minion, "pub", minion.Key)})
}

// keyPolicy returns the state that the configuration gives a new key. While a file is unusable, keys stay pending.
func (m *master) keyPolicy(id string) record.KeyState {
	rejected, err := m.listedIn(m.fleet.AutorejectFile, id)
	if rejected {
		return record.Rejected
	}
	signed := m.Config.AutoAccept
	if err == nil && !signed {
		signed, err = m.listedIn(m.fleet.AutosignFile, id)
	}
	if err != nil {
		m.Store.Go(func(tx *store.Tx) {
			if m.refusals.due("", "policy", tx.Now) {
				tx.After(func() { m.options.Log.Error("new keys stay pending", "cause", err) })
			}
		})
	} else if signed {
		return record.Accepted
	}
	return record.Pending
}

// listedIn reports whether a line of a file matches an id, as a glob or as a regular expression.
func (m *master) listedIn(path, id string) (bool, error) {
	if path == "" {
		return false, nil
	}
	if root := filepath.Clean(m.Config.RootDir); !filepath.IsAbs(path) || !strings.HasPrefix(path, root) {
		path = filepath.Join(root, path)
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil && info.Mode()&0o022 != 0 {
		return false, fmt.Errorf("%s can be written by others than its owner", path)
	}
	text, err := os.ReadFile(path)
	for line := range strings.Lines(source.Decode(text)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if glob.Match(line, id) {
			return true, nil
		}
		// Many a glob is no regular expression.
		if re, notRegexp := pyre.Compile(`(?:`+line+`)\Z`, 0); notRegexp == nil {
			if match, err := re.Match(id); err != nil || match != nil {
				return err == nil, err
			}
		}
	}
	return false, err
}

// Accepted reports whether a connection's key is still the accepted one of its id.
func (m *master) Accepted(minion bus.Peer) (accepted bool) {
	err := m.Store.View(func(s *store.State) { accepted = s.Accepted(minion.Minion) == minion.Key })
	return err == nil && accepted
}

// observeKeys cuts off a minion whose key is no longer accepted, and no other.
func (m *master) observeKeys(tx *store.Tx, r *record.Record) {
	if denied, ok := r.Body.(*record.Denied); ok && denied.Public == "" {
		delete(m.refusals[denied.ID], "denied")
	}
	key, ok := r.Body.(*record.Key)
	if !ok || key.State != record.Deleted && key.State != record.Rejected {
		return
	}
	if key.State == record.Deleted {
		delete(m.refusals, key.ID)
	}
	m.allowances.Delete(key.ID)
	if m.revoked != nil && m.revoked.ID == key.ID && m.revoked.Public == key.Public {
		m.revoked = nil
		tx.After(func() { time.AfterFunc(revokeGrace, func() { m.cutOff(key) }) })
		return
	}
	tx.After(func() { m.cutOff(key) })
}

// cutOff closes the connections to this master that were made with a key, if that is gone.
func (m *master) cutOff(key *record.Key) {
	if key.State != record.Deleted && key.State != record.Rejected {
		return
	}
	go func() {
		if err := m.bus.Disconnect(bus.Peer{Minion: key.ID, Key: key.Public}); err != nil {
			m.options.Log.Error("cannot disconnect a minion", "id", key.ID, "cause", err)
		}
	}()
}

// announcePresence sends Salt's presence events, for as long as the master leads.
func (m *master) announcePresence() {
	var before []string
	m.every(m.fleet.LoopInterval, func() {
		m.Store.Go(func(tx *store.Tx) {
			present := slices.DeleteFunc(tx.Keys.Keys(), func(id string) bool { return !m.Jobs.Connected(tx.State, id) })
			if !slices.Equal(present, before) {
				change := value.NewDict("new", without(present, before), "lost", without(before, present))
				tx.Append(record.Cause{}, &record.Event{Name: "salt/presence/change", Fields: change})
			}
			tx.Append(record.Cause{}, &record.Event{Name: "salt/presence/present", Fields: value.NewDict("present", present)})
			before = present
		})
	})
}

func without(ids, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := slices.BinarySearch(sorted, id)
		return found
	})
}
