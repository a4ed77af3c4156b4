package python

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Store writes synced modules of a kind, whose paths start below the kind's folder, and if they are complete removes the
// others. It returns the modules that are new or changed, as in "modules.shop", and whether anything changed. Reload has
// that take effect.
func (r *Runtime) Store(kind string, files map[string][]byte, complete bool) (synced []string, changed bool, err error) {
	r.syncing.Lock()
	defer r.syncing.Unlock()
	folder := path.Join(r.synced(), "_"+kind)
	if len(files) > 0 {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, false, err
		}
	}
	root, err := os.OpenRoot(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !fs.ValidPath(name) {
			return synced, changed, fmt.Errorf("%q is not a path inside _%s", name, kind)
		}
		if old, err := root.ReadFile(name); err == nil && bytes.Equal(old, files[name]) {
			continue
		}
		if err := replace(root, name, files[name]); err != nil {
			return synced, changed, err
		}
		synced, changed = append(synced, kind+"."+strings.ReplaceAll(strings.TrimSuffix(name, path.Ext(name)), "/", ".")), true
	}
	if !r.Clean || !complete {
		return synced, changed, nil
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, wanted := files[name]; err != nil || wanted || entry.IsDir() || !IsModule(name) {
			return err
		}
		changed = true
		return root.Remove(name)
	})
	return synced, changed, err
}

// Synced returns the names of the files that a sync has brought, by kind.
func (r *Runtime) Synced() (*value.Dict, error) {
	paths, err := fs.Glob(os.DirFS(r.synced()), "_*/[^.]*")
	byKind := value.NewDict()
	for _, file := range paths {
		kind, name, _ := strings.Cut(file[1:], "/")
		names, _ := value.Items(byKind.Get(kind))
		byKind.Set(kind, value.NewList(append(names, strings.TrimSuffix(name, ".py"))...))
	}
	return byKind, err
}

// IsModule reports whether a file is one that a sync brings.
func IsModule(name string) bool { return path.Ext(name) == ".py" || path.Ext(name) == ".so" }

// replace writes a file so that a process which loads it meanwhile reads the old one or the new one.
func replace(root *os.Root, name string, data []byte) error {
	draft := path.Join(path.Dir(name), "."+rand.Text())
	err := root.MkdirAll(path.Dir(name), 0o700)
	if err == nil {
		err = root.WriteFile(draft, data, 0o600)
	}
	if err == nil {
		err = root.Rename(draft, name)
	}
	if err != nil {
		_ = root.Remove(draft) // it may not have been made
	}
	return err
}
