package fileserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/natronhq/natron/internal/config"
)

const (
	// anyEnv is the environment whose folders serve each one that has none. It also stands for the name in their paths.
	anyEnv = "__env__"
	// maxEntries bounds a listing, which links to folders can multiply.
	maxEntries = 2_000_000
)

// Roots serves folders on this machine. The first folder of an environment that has a file wins. A link is followed if
// it ends inside one of the folders, of whatever environment. No path or link leads anywhere else.
type Roots config.Roots

// Envs returns the environments in the order of the configuration.
func (r Roots) Envs(context.Context) ([]string, error) {
	return BaseFirst(slices.DeleteFunc(slices.Clone(r.Order), func(env string) bool { return env == anyEnv })), nil
}

// BaseFirst returns environments with base, if it is among them, moved to the front.
func BaseFirst(envs []string) []string {
	if i := slices.Index(envs, "base"); i > 0 {
		return slices.Concat(envs[i:i+1], envs[:i], envs[i+1:])
	}
	return envs
}

// Folders returns the folders of an environment.
func (r Roots) Folders(env string) []string {
	dirs, ok := r.Dirs[env]
	if ok || !fs.ValidPath(env) || env == "." || strings.ContainsAny(env, `/\`) {
		return dirs
	}
	for _, dir := range r.Dirs[anyEnv] {
		dirs = append(dirs, strings.ReplaceAll(dir, anyEnv, env))
	}
	return dirs
}

// Read returns a file.
func (r Roots) Read(ctx context.Context, env, path string) ([]byte, error) {
	return readAll(r.Open(ctx, env, path))
}

// Open opens a file.
func (r Roots) Open(_ context.Context, env, path string) (io.ReadSeekCloser, error) {
	file, _, err := r.open(env, path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat describes a file.
func (r Roots) Stat(_ context.Context, env, path string) (Info, error) {
	file, stat, err := r.open(env, path)
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	return describe(file, stat)
}

func (r Roots) open(env, path string) (*os.File, fs.FileInfo, error) {
	for _, dir := range r.Folders(env) {
		if !filepath.IsLocal(path) {
			break
		}
		file, err := openBelow(dir, filepath.Clean(path))
		if err != nil && !absent(err) {
			// os.Root refuses absolute links, and those into another root.
			if root, rest, ok := r.locate(env, filepath.Join(dir, path)); ok {
				file, err = openBelow(root, rest)
			} else if !unreadable(err) {
				continue
			}
		}
		if absent(err) {
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("cannot read salt://%s: %w", path, err)
		}
		stat, err := file.Stat()
		if err == nil && stat.Mode().IsRegular() {
			return file, stat, nil
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, &NotFound{env, path}
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// unreadable reports whether an error leaves open if a file is there, as a lack of permission or a failing disk does.
func unreadable(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && !absent(err) && errno != syscall.ELOOP && errno != syscall.EINVAL
}

func openBelow(dir, path string) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would block
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// locate follows the links of a path, and returns the root that it ends in and its path there.
func (r Roots) locate(env, path string) (root, rest string, ok bool) {
	target, err := realPath(path)
	if err != nil {
		return "", "", false
	}
	for _, env := range append([]string{env}, r.Order...) {
		for _, dir := range r.Folders(env) {
			if root, err = realPath(dir); err != nil {
				continue
			}
			if rest, err = filepath.Rel(root, target); err == nil && filepath.IsLocal(rest) {
				return root, rest, true
			}
		}
	}
	return "", "", false
}

// List returns the files of every root of an environment.
func (r Roots) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(r.Entries(ctx, env, prefix))
}

// Entries leaves out links that lead outside, nowhere or to a folder that they are in.
func (r Roots) Entries(ctx context.Context, env, prefix string) ([]Entry, error) {
	w := &walk{roots: r, env: env, prefix: prefix}
	for _, dir := range r.Folders(env) {
		dir, err := realPath(dir)
		if err == nil {
			err = w.folder(ctx, "", []string{dir})
		}
		if err != nil && !absent(err) {
			return nil, err
		}
	}
	return sorted(w.entries), nil
}

type walk struct {
	roots       Roots
	env, prefix string
	entries     []Entry
}

// folder lists the last of some real paths, each of which led to the next. Its entries are served below "at".
func (w *walk) folder(ctx context.Context, at string, trail []string) error {
	if len(w.entries) > maxEntries {
		return fmt.Errorf("the environment %q has more than %d files and folders", w.env, maxEntries)
	}
	dir := trail[len(trail)-1]
	children, err := os.ReadDir(dir)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	for _, child := range children {
		e, place, kind := Entry{Path: at + child.Name()}, filepath.Join(dir, child.Name()), child.Type()
		wanted := strings.HasPrefix(e.Path, w.prefix)
		if !wanted && !strings.HasPrefix(w.prefix, e.Path+"/") {
			continue
		}
		if kind&fs.ModeSymlink != 0 {
			if e.Link, place, kind, err = w.follow(place); err != nil {
				return err
			}
		}
		e.Dir = kind.IsDir()
		if !e.Dir && !kind.IsRegular() || slices.Contains(trail, place) {
			continue
		}
		if wanted {
			w.entries = append(w.entries, e)
		}
		if e.Dir {
			if err := w.folder(ctx, e.Path+"/", append(trail, place)); err != nil && !absent(err) {
				return err
			}
		}
	}
	return nil
}

// follow returns a link's text, and the real path and type of its target. The type is irregular if it is not served.
func (w *walk) follow(link string) (text, target string, kind fs.FileMode, _ error) {
	root, rest, ok := w.roots.locate(w.env, link)
	if !ok {
		return "", "", fs.ModeIrregular, w.blocked(link)
	}
	target = filepath.Join(root, rest)
	text, linkErr := os.Readlink(link)
	stat, err := os.Stat(target)
	if err := cmp.Or(linkErr, err); unreadable(err) {
		return "", "", fs.ModeIrregular, err
	} else if err != nil {
		return "", "", fs.ModeIrregular, nil
	}
	return text, target, stat.Mode().Type(), nil
}

// blocked returns an error if a link leads through a folder of the roots that cannot be read.
func (w *walk) blocked(link string) error {
	_, err := realPath(link)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && unreadable(err) && w.roots.Reaches(w.env, filepath.Dir(failed.Path)) {
		return err
	}
	return nil
}
