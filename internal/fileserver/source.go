// Package fileserver serves the files of a state tree, by environment.
package fileserver

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
)

// Source is a tree of files in environments. Paths use slashes and are relative.
type Source interface {
	// Envs returns the environments, "base" first.
	Envs(ctx context.Context) ([]string, error)
	// List returns the sorted paths of the files that begin with a prefix.
	List(ctx context.Context, env, prefix string) ([]string, error)
	// Read returns a file's bytes, which the caller does not change, or an error that wraps fs.ErrNotExist.
	Read(ctx context.Context, env, path string) ([]byte, error)
}

// NotFound is the error for a file that an environment does not have.
type NotFound struct{ Env, Path string }

func (e *NotFound) Error() string {
	return fmt.Sprintf("salt://%s is not in the environment %q", e.Path, e.Env)
}

func (*NotFound) Unwrap() error { return fs.ErrNotExist }

// ParseURL splits "salt://path?saltenv=name". The environment is env if the URL names none.
func ParseURL(url, env string) (path, saltenv string, ok bool) {
	path, ok = strings.CutPrefix(url, "salt://")
	if before, after, found := strings.Cut(path, "?saltenv="); found {
		path, env = before, after
	}
	return strings.TrimLeft(path, "/"), env, ok
}

// Snapshot returns a source that reads each file once, for a piece of work that should see one version of it.
func Snapshot(source Source) Source { return &snapshot{Source: source} }

type snapshot struct {
	Source
	files sync.Map
}

func (s *snapshot) Read(ctx context.Context, env, path string) ([]byte, error) {
	key := NotFound{env, path}
	if data, ok := s.files.Load(key); ok {
		return data.([]byte), nil
	}
	data, err := s.Source.Read(ctx, env, path)
	if err == nil && len(data) <= 1<<20 {
		s.files.Store(key, data)
	}
	return data, err
}
