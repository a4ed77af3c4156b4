package reactor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/tree/delegation"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

// Options are the reactor's part of a master's configuration, beside the rules.
type Options struct {
	RenderTimeout time.Duration `arg:"reactor_render_timeout" default:"60" doc:"Time after which rendering one reaction file fails."`
}

// Functions are those that reactions can call.
type Functions interface {
	// Check refuses a job that is known to be wrong before it is sent.
	Check(spec wire.Spec) error
	// Binder returns what binds arguments to a built-in function.
	Binder(kind wire.Kind, name string) (func(fn.Args) error, error)
	delegation.Functions
}

// Site is what reactions are rendered with.
type Site struct {
	Options
	Functions Functions
	Files     fileserver.Source
	// Renderer returns a renderer whose templates see the given files.
	Renderer func(ctx context.Context, files fileserver.Source) *render.Renderer
}

// Tree is one version of a site's files: it reads each once. One goroutine uses it.
type Tree struct {
	*Site
	snapshot fileserver.Source
	loaded   map[string]render.File
	globbed  map[string][]string
}

// Open returns the files as they are from now on.
func (s *Site) Open() *Tree {
	return &Tree{s, fileserver.Snapshot(s.Files), map[string]render.File{}, map[string][]string{}}
}

// expand returns the files that an entry of a rule's list stands for.
func (t *Tree) expand(ctx context.Context, entry string) ([]string, error) {
	if !rules.IsGlob(entry) {
		return []string{entry}, nil
	}
	if names := t.globbed[entry]; names != nil {
		return names, nil
	}
	var names []string
	var err error
	if pattern, env, ok := fileserver.ParseURL(entry, "base"); ok {
		names, err = t.snapshot.List(ctx, env, glob.Prefix(pattern))
		names = slices.Clone(names)
		for i := range names {
			if names[i] = "salt://" + names[i]; env != "base" {
				names[i] += "?saltenv=" + env
			}
		}
	} else {
		names, err = filepath.Glob(strings.ReplaceAll(entry, "[!", "[^"))
	}
	if err != nil {
		return nil, &source.Error{File: entry, Err: err}
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return !covers(entry, name) }); len(names) == 0 {
		return nil, &source.Error{File: entry, Err: errors.New("no file matches")}
	}
	t.globbed[entry] = names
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

func (t *Tree) load(ctx context.Context, name string) (render.File, error) {
	if file, ok := t.loaded[name]; ok {
		return file, nil
	}
	var data []byte
	var err error
	path, env, inTree := fileserver.ParseURL(name, "base")
	if inTree {
		data, err = t.snapshot.Read(ctx, env, path)
	} else {
		path = name
		data, err = readAbsolute(name)
	}
	if err != nil {
		return render.File{}, &source.Error{File: name, Err: err}
	}
	t.loaded[name] = render.File{Name: path, Env: env, Text: source.Decode(data)}
	return t.loaded[name], nil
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

// patient are a template's functions, whose calls end with their context even if the function does not.
type patient struct{ render.Functions }

func (p patient) Call(ctx context.Context, name string, args fn.Args) (any, error) {
	var result any
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = p.Functions.Call(ctx, name, args)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil { // else the result may be that of a program that was killed
			return result, err
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("%s: %w", name, ctx.Err())
}
