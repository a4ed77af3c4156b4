package runtime

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
)

// EntrySet is the entries of the option "schedule" or "beacons", with what functions have changed of them. A change
// is dropped when the configuration's own entry is edited.
type EntrySet struct {
	// Option names the entries in the configuration. Path is the file of the saved changes.
	Option, Path string
	configured   *value.Dict

	mu sync.Mutex
	// live and saved hold, by name, what the configuration had ("was") and what takes its place ("now").
	live, saved *value.Dict
}

// OpenEntrySet reads the changes that were saved. With an error, the set is that of the configuration alone.
func OpenEntrySet(cfg *config.Minion, option string) (*EntrySet, error) {
	s := &EntrySet{Option: option, Path: filepath.Join(cfg.DataDir, option+".changes"), configured: cfg.Opts.Dict(option)}
	if written := cfg.Opts.Get(option); s.configured == nil && value.Truth(written) {
		return s, cfg.Errorf(option, "%s is a %s, want a map by name", option, value.TypeName(written))
	}
	data, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	saved := value.NewDict()
	if err == nil {
		err = saved.UnmarshalBinary(data)
	}
	if err != nil {
		return s, fmt.Errorf("cannot read %s: %w", s.Path, err)
	}
	s.live, s.saved = saved, saved
	return s, nil
}

// Entries returns the entries by name. Those of the pillar, which may be nil, come out on top.
func (s *EntrySet) Entries(pillar *value.Dict) *value.Dict {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := s.configured.Clone()
	for name := range s.live.All() {
		switch change := s.live.Dict(name); {
		case !value.Equal(change.Get("was"), s.configured.Get(name)):
		case change.Get("now") == nil:
			entries.Delete(name)
		default:
			entries.Set(name, change.Get("now"))
		}
	}
	entries.Update(pillar.Dict(s.Option))
	return entries
}

// Set replaces an entry, or with nil removes it.
func (s *EntrySet) Set(name string, entry any, save bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := func(changes *value.Dict) *value.Dict {
		changes = changes.Clone()
		changes.Delete(name)
		if !value.Equal(entry, s.configured.Get(name)) {
			changes.Set(name, value.NewDict("was", s.configured.Get(name), "now", value.Copy(entry)))
		}
		return changes
	}
	if save {
		if err := s.write(changed(s.saved)); err != nil {
			return err
		}
	}
	s.live = changed(s.live)
	return nil
}

// Save keeps every change across restarts.
func (s *EntrySet) Save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.write(s.live.Clone())
}

// Revert drops the changes that are not saved.
func (s *EntrySet) Revert() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = s.saved
}

func (s *EntrySet) write(changes *value.Dict) error {
	data, err := changes.MarshalBinary()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(s.Path), 0o700)
	}
	if err == nil {
		err = safefile.Write(s.Path, data, safefile.Attrs{Mode: safefile.Bits(0o600)})
	}
	if err == nil {
		s.saved = changes
	}
	return err
}

// Whens returns the named times that a schedule's "when" may use.
func (h *Host) Whens(pillar *value.Dict) *value.Dict {
	whens := h.Grains.Get().Dict("whens").Clone()
	whens.Update(pillar.Dict("whens"))
	return whens
}
