// Package mine keeps what minions publish for each other.
package mine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// maxMine bounds the encoded bytes of one minion's entries, all of which the master holds in memory.
const maxMine = 16 << 20

// Options are the master's options for the mine.
type Options struct {
	Grants *value.Dict `arg:"mine_get" doc:"If set, the entries that minions may read: regular expressions of whole names, by one of whole ids."`
}

type grant struct {
	readers *pyre.Regexp
	names   []*pyre.Regexp
}

// Service is the master's side of the mine.
type Service struct {
	config *config.Master
	store  *store.Store
	log    *slog.Logger
	// grants is nil if every minion may read every name.
	grants []grant
}

// New returns the service for one term.
func New(cfg *config.Master, st *store.Store, log *slog.Logger) (*Service, error) {
	options, err := config.Section[Options](cfg.Files)
	if err != nil {
		return nil, err
	}
	var grants []grant
	if options.Grants != nil {
		grants = []grant{}
	}
	for readers, names := range options.Grants.All() {
		g, err := parseGrant(value.Str(readers), names)
		if err != nil {
			return nil, cfg.Errorf("mine_get", "mine_get: %w", err)
		}
		grants = append(grants, g)
	}
	return &Service{config: cfg, store: st, log: log, grants: grants}, nil
}

func parseGrant(readers string, names any) (g grant, err error) {
	patterns, err := fn.Convert[[]string](names)
	if err != nil {
		return g, err
	}
	for _, pattern := range patterns {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return g, err
		}
		g.names = append(g.names, re)
	}
	g.readers, err = pyre.Compile(readers, 0)
	return g, err
}

// granted returns the names that mine_get lets a minion read.
func (s *Service) granted(reader string, names []string) (granted []string, err error) {
	if s.grants == nil {
		return names, nil
	}
	for _, name := range names {
		allowed, err := pyre.Any(s.grants, func(g grant) (bool, error) {
			if applies, err := g.readers.MatchesWhole(reader); !applies {
				return false, err
			}
			return pyre.Any(g.names, func(re *pyre.Regexp) (bool, error) { return re.MatchesWhole(name) })
		})
		if err != nil {
			return nil, fmt.Errorf("mine_get: %w", err)
		}
		if allowed {
			granted = append(granted, name)
		} else {
			s.log.Info("mine_get does not let a minion read an entry; its patterns match whole ids and names, so write web.* for all that begin with web",
				"minion", reader, "entry", name)
		}
	}
	return granted, nil
}

// mayRead reports whether an entry's allow_tgt selects a minion. One that names a node group that is gone does not.
func (s *Service) mayRead(reader target.Minion, entry record.MineEntry) (bool, error) {
	if entry.Readers.V == nil {
		return true, nil
	}
	readers, invalid := target.Parse(entry.Readers.V, entry.ReadersType, s.config.Opts.Dict("nodegroups"))
	if invalid == nil {
		return readers.Match(reader)
	}
	return false, nil
}

// Get serves templates on the master. What minions wrote is event text to them.
func (s *Service) Get(_ context.Context, reader *runtime.Env, query runtime.MineQuery) (*value.Dict, error) {
	result, err := s.answer(reader.Config.ID, query)
	return value.MarkAll(result, value.Event).(*value.Dict), err
}

// Put refuses, since the master is no minion.
func (*Service) Put(context.Context, record.Mine) error {
	return errors.New("the master has no entries of its own in the mine")
}

// Read answers a minion's query.
func (s *Service) Read(_ context.Context, caller wire.Caller, query runtime.MineQuery) (*value.Dict, error) {
	if !caller.IsMinion() {
		return nil, wire.ErrNotAllowed
	}
	return s.answer(caller.Minion(), query)
}

func (s *Service) answer(readerID string, query runtime.MineQuery) (*value.Dict, error) {
	chosen, err := target.ParseExact(query.Target.V, query.TargetType, s.config.Opts.Dict("nodegroups"))
	if err != nil {
		return nil, err
	}
	// Targets are matched outside the store's lock, which a slow pattern must not hold.
	var reader target.Minion
	var owners []target.Minion
	mines := map[string]map[string]record.MineEntry{}
	err = s.store.View(func(state *store.State) {
		reader = state.Describe(readerID)
		for owner := range state.Candidates(chosen) {
			if mine := state.Mine(owner.ID); mine != nil {
				owners, mines[owner.ID] = append(owners, owner), mine
			}
		}
	})
	if err != nil {
		return nil, err
	}
	names, err := s.granted(readerID, query.Names)
	if err != nil {
		return nil, err
	}
	result := value.NewDict()
	for _, owner := range owners {
		if query.ExcludeReader && owner.ID == readerID {
			continue
		}
		matched, err := chosen.Match(owner)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			entry, found := mines[owner.ID][name]
			if !matched || !found {
				continue
			}
			allowed, err := s.mayRead(reader, entry)
			if err != nil {
				return nil, fmt.Errorf("allow_tgt of the entry %.80q of %s: %w", name, owner.ID, err)
			}
			if allowed {
				query.Add(result, owner.ID, name, entry)
			}
		}
	}
	return result, nil
}

// Change commits a minion's change, unless it changes nothing.
func (s *Service) Change(_ context.Context, caller wire.Caller, change record.Mine) (wire.Nothing, error) {
	return wire.Nothing{}, s.ChangeIf(caller, change, func(*store.Tx) error { return nil })
}

// ChangeIf is Change with a check in the same commit, whose error leaves the mine as it is.
func (s *Service) ChangeIf(caller wire.Caller, change record.Mine, check func(*store.Tx) error) error {
	for name, entry := range change.Set {
		if err := wire.CheckValue(fmt.Sprintf("the entry %.80q", name), value.Tuple{entry.Value.V, entry.Readers.V}, maxMine); err != nil {
			return err
		}
		if entry.Readers.V != nil {
			if _, err := target.Parse(entry.Readers.V, entry.ReadersType, s.config.Opts.Dict("nodegroups")); err != nil {
				return fmt.Errorf("allow_tgt of the entry %.80q: %w", name, err)
			}
		}
	}
	return s.store.Do(func(tx *store.Tx) error {
		if err := tx.CheckMinion(caller); err != nil {
			return err
		}
		if err := check(tx); err != nil {
			return err
		}
		before := tx.Mine(caller.Minion())
		after := change.Apply(before)
		if maps.EqualFunc(before, after, func(a, b record.MineEntry) bool {
			return wire.SameStored(value.Tuple{a.Value.V, a.Readers.V, a.ReadersType}, value.Tuple{b.Value.V, b.Readers.V, b.ReadersType})
		}) {
			return nil
		}
		if encoded, err := wire.Encoding.Marshal(after); err != nil || len(encoded) > maxMine {
			return fmt.Errorf("a minion's entries in the mine are limited to %d MiB", maxMine>>20)
		}
		tx.AppendRecord(&record.Record{Sender: caller.Minion(), Body: &change})
		return nil
	})
}
