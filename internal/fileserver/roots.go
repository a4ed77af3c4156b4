package fileserver

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/natronhq/natron/internal/config"
)

// Roots serves folders on this machine. The first folder of an environment that has a file wins.
type Roots config.Roots

// Envs returns the environments in the order of the configuration.
func (r Roots) Envs(context.Context) ([]string, error) { return r.Order, nil }

// Read returns a file. No path or link leads outside its root.
func (r Roots) Read(_ context.Context, env, path string) ([]byte, error) {
	for _, dir := range r.Dirs[env] {
		data, err := readBelow(dir, path)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.EISDIR) {
			return data, err
		}
	}
	return nil, &NotFound{env, path}
}

func readBelow(dir, path string) ([]byte, error) {
	if !filepath.IsLocal(path) {
		return nil, fs.ErrNotExist
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(path)
}

// List returns the files of every root of an environment.
func (r Roots) List(_ context.Context, env, prefix string) ([]string, error) {
	var paths []string
	for _, dir := range r.Dirs[env] {
		err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.HasPrefix(path, prefix) {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
