// Package fileserver serves the files of a state tree, by environment.
package fileserver

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
)

// Source is a tree of files in environments. Paths use slashes and are relative. Stat, Open and Entries work on any
// source, and do more for one that is an Opener or a Walker.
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

// ParseURL splits "salt://path?saltenv=name". The environment is env if the URL names none. A bar may stand
// before the path, as Salt asks of one with unusual characters.
func ParseURL(url, env string) (path, saltenv string, ok bool) {
	path, ok = strings.CutPrefix(url, "salt://")
	if before, after, found := strings.Cut(path, "?saltenv="); found {
		path, env = before, after
	}
	return strings.TrimLeft(strings.TrimPrefix(path, "|"), "/"), env, ok
}
