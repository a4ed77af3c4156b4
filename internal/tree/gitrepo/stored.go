package gitrepo

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/google/renameio/v2/maybe"
)

// refsFile maps the refs of the last good fetch to their ids, and was last modified at that fetch.
func (m *Mirror) refsFile() string { return filepath.Join(m.dir, "refs.json") }

// goneFile lists the refs that the remote has lost. A copy that an earlier release made has none.
func (m *Mirror) goneFile() string { return filepath.Join(m.dir, "gone.json") }

// stored returns the copy that the last good fetch left, even one of an earlier process, or nil.
func (m *Mirror) stored() *Copy {
	m.load.Do(func() {
		var refs map[string]string
		stat, err := os.Stat(m.refsFile())
		if err != nil || readJSON(m.refsFile(), &refs) != nil {
			return
		}
		var gone []string
		if err := readJSON(m.goneFile(), &gone); err != nil && !os.IsNotExist(err) {
			m.log.Error("cannot read which refs a git remote has lost", "remote", m.URL, "cause", err)
		}
		m.lastGood.Store(new(stat.ModTime()))
		m.publish(refs, gone)
	})
	return m.current.Load()
}

// store makes a new copy the current one. What has gone is written first, so that a crash cannot forget it.
func (m *Mirror) store(refs map[string]string, gone []string) error {
	if err := writeJSON(m.goneFile(), gone); err != nil {
		return err
	}
	if err := writeJSON(m.refsFile(), refs); err != nil {
		return err
	}
	m.publish(refs, gone)
	return nil
}

// touch records a fetch that changed nothing.
func (m *Mirror) touch() error { return os.Chtimes(m.refsFile(), time.Time{}, time.Now()) }

func (m *Mirror) publish(refs map[string]string, gone []string) {
	m.current.Store(&Copy{refs: refs, gone: gone, dir: m.dir, storage: openStorage(m.dir), trees: map[plumbing.Hash]*Node{}})
}

// ForgetGone has the branches and tags that the remotes have lost count as if they had never had them.
func (s *Set) ForgetGone(ctx context.Context) error {
	var failures []error
	for _, m := range s.mirrors {
		failures = append(failures, m.forgetGone(ctx))
	}
	return errors.Join(failures...)
}

func (m *Mirror) forgetGone(ctx context.Context) error {
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.unlock()
	last := m.stored()
	if last == nil {
		return nil
	}
	if err := writeJSON(m.goneFile(), nil); err != nil {
		return err
	}
	m.publish(last.refs, nil)
	return nil
}

// goneAfter returns the sorted refs that this copy has or had, and that a later fetch did not find.
func (c *Copy) goneAfter(found map[string]string) []string {
	gone := slices.DeleteFunc(slices.AppendSeq(slices.Clone(c.gone), maps.Keys(c.refs)), func(ref string) bool { return found[ref] != "" })
	slices.Sort(gone)
	return slices.Compact(gone)
}

func readJSON(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func writeJSON(file string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return maybe.WriteFile(file, data, 0o600)
}
