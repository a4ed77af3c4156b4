// Package reactions finds, renders and reads reaction files, for the master's reactor and for a minion's alike.
package reactions

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
)

// Files is one version of the reaction files: it reads each once. One goroutine uses it.
type Files struct {
	// Source is the same version of the whole tree, for what templates import.
	Source fileserver.Source
	// Opened is a time before any of them was read.
	Opened  time.Time
	loaded  map[string]render.File
	globbed map[string][]string
}

// Open returns the files as they are from now on.
func Open(tree fileserver.Source) *Files {
	return &Files{Source: fileserver.Snapshot(tree), Opened: time.Now(), loaded: map[string]render.File{}}
}

// Match is a file that a rule names, or an entry of its list and why that gives no file.
type Match struct {
	Name string
	Err  error
}

// Find returns the files of a rule's entries, each once and in order, without those that except covers.
func (f *Files) Find(ctx context.Context, entries, except []string) []Match {
	var matches []Match
	for _, entry := range entries {
		names := []string{entry}
		if glob.IsFilePattern(entry) {
			var err error
			if names, err = f.expandPattern(ctx, entry); err != nil {
				matches = append(matches, Match{entry, err})
			}
		}
		for _, name := range names {
			listed := slices.ContainsFunc(matches, func(m Match) bool { return m.Name == name && m.Err == nil })
			if !listed && !slices.ContainsFunc(except, func(e string) bool { return covers(e, name) }) {
				matches = append(matches, Match{Name: name})
			}
		}
	}
	return matches
}

// Expand returns the files that an entry of a rule's list stands for.
func (f *Files) Expand(ctx context.Context, entry string) ([]string, error) {
	if !glob.IsFilePattern(entry) {
		return []string{entry}, nil
	}
	return f.expandPattern(ctx, entry)
}

func (f *Files) expandPattern(ctx context.Context, entry string) (names []string, err error) {
	if known := f.globbed[entry]; known != nil {
		return known, nil
	}
	defer panics.Recover(&err)
	if pattern, env, ok := fileserver.ParseURL(entry, "base"); ok {
		names, err = f.Source.List(ctx, env, glob.Prefix(pattern))
		names = slices.Clone(names)
		for i := range names {
			names[i] = "salt://" + names[i]
			if env != "base" {
				names[i] += "?saltenv=" + env
			}
		}
	} else {
		names, err = filepath.Glob(strings.ReplaceAll(entry, "[!", "[^"))
	}
	if err != nil {
		return nil, &source.Error{File: entry, Err: err}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !covers(entry, name) })
	if len(names) == 0 {
		return nil, &source.Error{File: entry, Err: errors.New("no file matches")}
	}
	if f.globbed == nil {
		f.globbed = map[string][]string{}
	}
	f.globbed[entry] = names
	return names, nil
}

// covers reports whether an entry of a rule's list stands for a file. As in a shell, a wildcard matches neither a
// slash nor a dot that begins a name.
func covers(entry, file string) bool {
	pattern, patternEnv, _ := strings.Cut(entry, "?saltenv=")
	name, env, _ := strings.Cut(file, "?saltenv=")
	return env == patternEnv && slices.EqualFunc(strings.Split(pattern, "/"), strings.Split(name, "/"), func(pattern, name string) bool {
		return glob.Match(pattern, name) && strings.HasPrefix(pattern, ".") == strings.HasPrefix(name, ".")
	})
}

// Load reads a file, which is named by a salt:// URL or an absolute path.
func (f *Files) Load(ctx context.Context, name string) (render.File, error) {
	if file, ok := f.loaded[name]; ok {
		return file, nil
	}
	var data []byte
	var err error
	path, env, inTree := fileserver.ParseURL(name, "base")
	if inTree {
		data, err = f.Source.Read(ctx, env, path)
	} else {
		path = name
		data, err = readAbsolute(name)
	}
	if err != nil {
		return render.File{}, &source.Error{File: name, Err: err}
	}
	f.loaded[name] = render.File{Name: path, Env: env, Text: source.Decode(data)}
	return f.loaded[name], nil
}

func readAbsolute(name string) ([]byte, error) {
	if !filepath.IsAbs(name) {
		return nil, errors.New("want a salt:// URL or an absolute path")
	}
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("there is no such file")
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	return os.ReadFile(name)
}
