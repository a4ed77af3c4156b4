// Package grains gathers the facts about a machine.
package grains

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2/maybe"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// Store holds a minion's grains: the core ones, below custom ones, below those of the grains file, below those of the
// configuration. It is safe for concurrent use.
type Store struct {
	// Custom, which is set before the first Get or never, returns more grains from the core ones. It must not use the store.
	Custom func(core *value.Dict) *value.Dict
	config *config.Minion
	mu     sync.Mutex
	core   func() *value.Dict
	static *value.Dict
	// written holds what Edit has set since the start, which wins over the configuration until the next start.
	written *value.Dict
	all     *value.Dict
}

// Load reads the grains file. The core grains are gathered when they are first needed.
func Load(cfg *config.Minion) (*Store, error) {
	s := &Store{config: cfg, written: value.NewDict()}
	return s, s.Refresh()
}

func (s *Store) path() string { return filepath.Join(s.config.Dir, "grains") }

func (s *Store) readStatic() (*value.Dict, error) {
	static, err := config.ReadMap(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return value.NewDict(), nil
	}
	return static, err
}

// Refresh reads the machine and the grains file again.
func (s *Store) Refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	static, err := s.readStatic()
	if err == nil {
		s.core = sync.OnceValue(s.gather)
		s.static = static
		s.all = nil
	}
	return err
}

func (s *Store) gather() *value.Dict {
	found := core(s.config)
	if s.Custom != nil {
		// Modules choose by the grains that were written down, too.
		seen := found.Clone()
		seen.Update(s.static)
		seen.Update(s.config.Grains)
		seen.Set("id", s.config.ID)
		found.Update(s.Custom(seen))
	}
	return found
}

// Get returns the grains, which the caller does not change.
func (s *Store) Get() *value.Dict {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = s.core().Clone()
		s.all.Update(s.static)
		s.all.Update(s.config.Grains)
		for key := range s.written.All() {
			if e, ok := s.static.Entry(key); ok {
				s.all.Put(e)
			}
		}
		s.all.Set("id", s.config.ID)
	}
	return s.all
}

// Edit sets some grains and removes others in the grains file.
func (s *Store) Edit(set *value.Dict, remove ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	static, err := s.readStatic()
	if err != nil {
		return err
	}
	static.Update(set.DeepCopy())
	for _, name := range remove {
		static.Delete(name)
	}
	text, err := yaml.Style{SortKeys: true}.Format(static)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.config.Dir, 0o755); err != nil {
		return err
	}
	if err := maybe.WriteFile(s.path(), []byte(text), 0o600); err != nil {
		return err
	}
	s.written.Update(set)
	s.static, s.all = static, nil
	return nil
}
