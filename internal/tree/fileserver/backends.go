package fileserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/tree/gitrepo"
)

// Options configure the file server of a master, or of a masterless minion.
type Options struct {
	Backends    []string `arg:"fileserver_backend" default:"[roots]" doc:"Where files come from, in order: roots, gitfs and custom ones."`
	IgnoreGlob  []string `arg:"file_ignore_glob" doc:"Globs of paths in file_roots that are not served."`
	IgnoreRegex []string `arg:"file_ignore_regex" doc:"Regular expressions of paths in file_roots that are not served."`
	NoLinks     bool     `arg:"fileserver_ignoresymlinks" doc:"Leave the links of file_roots out of listings."`
	FollowLinks bool     `arg:"fileserver_followsymlinks" default:"True" doc:"List what lies in the linked folders of file_roots."`
	GitRemotes  []any    `arg:"gitfs_remotes" doc:"Git repositories, each a URL or a map from one to its options."`
}

// Backends are the configured sources, merged in their order.
type Backends struct {
	Merged
	// Names holds the name of each source.
	Names   []string
	Mirrors *gitrepo.Set
	remotes []*gitRemote
}

// NewBackends reads the configuration, and nothing else yet. Custom returns the site's own backend of a name, or nil.
func NewBackends(cfg *config.Common, custom func(name string) Source, log *slog.Logger) (*Backends, error) {
	options, err := config.Section[Options](cfg.Files)
	if err != nil {
		return nil, err
	}
	b := &Backends{Mirrors: &gitrepo.Set{Dir: filepath.Join(cfg.DataDir, "gitfs"), Log: log}}
	for _, name := range options.Backends {
		var source Source
		switch name = backendName(name); name {
		case "roots":
			source, err = newFiltered(cfg, options)
		case "gitfs":
			source, err = b.gitfs(cfg.Files, options.GitRemotes)
		default:
			if custom != nil {
				source = custom(name)
			}
			if source == nil {
				err = cfg.Errorf("fileserver_backend", "Natron lacks the fileserver_backend %q", name)
			}
		}
		if err != nil {
			return nil, err
		}
		b.Merged, b.Names = append(b.Merged, source), append(b.Names, name)
	}
	return b, nil
}

func backendName(name string) string {
	if name == "git" {
		return "gitfs"
	}
	return name
}

func (b *Backends) gitfs(cfg *config.Files, items []any) (Source, error) {
	all := &gitfs{}
	for i, item := range items {
		remote, err := newGitRemote(item, cfg, b.Mirrors)
		if err != nil {
			return nil, cfg.Errorf("gitfs_remotes", "gitfs_remotes, item %d: %w", i+1, err)
		}
		remote.all = all
		all.Merged = append(all.Merged, remote)
		all.remotes = append(all.remotes, remote)
	}
	b.remotes = append(b.remotes, all.remotes...)
	return all, nil
}

// Only returns the backends of some names, or all if there are none. A name after "-" is left out instead.
func (b *Backends) Only(names []string) (*Backends, error) {
	var with, without []string
	for _, name := range names {
		name, leave := strings.CutPrefix(name, "-")
		name = backendName(name)
		if leave {
			without = append(without, name)
			continue
		}
		with = append(with, name)
		if !slices.Contains(b.Names, name) {
			return nil, fmt.Errorf("%q is not in fileserver_backend, which has %s", name, strings.Join(b.Names, ", "))
		}
	}
	some := &Backends{Mirrors: b.Mirrors}
	for i, name := range b.Names {
		if (with == nil || slices.Contains(with, name)) && !slices.Contains(without, name) {
			some.Merged, some.Names = append(some.Merged, b.Merged[i]), append(some.Names, name)
		}
	}
	if slices.Contains(some.Names, "gitfs") {
		some.remotes = b.remotes
	}
	return some, nil
}

// Update fetches every remote, also after one has failed.
func (b *Backends) Update(ctx context.Context) error {
	var failures []error
	for _, remote := range b.remotes {
		_, err := remote.mirror.Fetch(ctx)
		failures = append(failures, err)
	}
	for _, source := range b.Merged {
		if custom, ok := source.(interface{ Update(context.Context) error }); ok {
			failures = append(failures, custom.Update(ctx))
		}
	}
	return errors.Join(failures...)
}

// ForgetMissing accepts the loss of the refs and the folders that have gone, so that their environments are served again.
func (b *Backends) ForgetMissing(ctx context.Context) error {
	for _, source := range b.Merged {
		if roots, ok := source.(filtered); ok {
			roots.present.Forget()
		}
	}
	if b.remotes == nil {
		return nil
	}
	return b.Mirrors.ForgetGone(ctx)
}

// filtered is roots without what the configuration hides.
type filtered struct {
	Roots
	options Options
	regexps []*pyre.Regexp
	present *RootCheck
}

func newFiltered(cfg *config.Common, options Options) (filtered, error) {
	f := filtered{Roots: Roots(cfg.FileRoots), options: options, present: NewRootCheck(cfg.Files, "file_roots")}
	for _, pattern := range options.IgnoreRegex {
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return f, cfg.Errorf("file_ignore_regex", "file_ignore_regex: %w", err)
		}
		f.regexps = append(f.regexps, re)
	}
	return f, nil
}

// hides tries a path with and without a slash before it, so that "*/.git/*" also means the one at the top.
func (f filtered) hides(name string) (bool, error) {
	name = path.Clean(name)
	for _, form := range []string{name, "/" + name} {
		if slices.ContainsFunc(f.options.IgnoreGlob, func(pattern string) bool { return glob.Match(pattern, form) }) {
			return true, nil
		}
		for _, re := range f.regexps {
			if match, err := re.Search(form); err != nil {
				return false, fmt.Errorf("file_ignore_regex cannot be applied to %.200s: %w", name, err)
			} else if match != nil {
				return true, nil
			}
		}
	}
	return false, nil
}

func (f filtered) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(f.Entries(ctx, env, prefix))
}

func (f filtered) Entries(ctx context.Context, env, prefix string) ([]Entry, error) {
	if err := f.present.Check(env); err != nil {
		return nil, err
	}
	entries, err := f.Roots.Entries(ctx, env, prefix)
	closed := map[string]bool{}
	shown := entries[:0]
	for _, e := range entries {
		inside := closed[path.Dir(e.Path)]
		if e.Dir && (inside || e.Link != "" && (f.options.NoLinks || !f.options.FollowLinks)) {
			closed[e.Path] = true
		}
		if inside || e.Link != "" && f.options.NoLinks {
			continue
		}
		if hidden, err := f.hides(e.Path); err != nil {
			return nil, err
		} else if !hidden {
			shown = append(shown, e)
		}
	}
	return shown, err
}

func (f filtered) Read(ctx context.Context, env, path string) ([]byte, error) {
	return readAll(f.Open(ctx, env, path))
}

func (f filtered) Stat(ctx context.Context, env, path string) (Info, error) {
	if hidden, err := f.hides(path); err != nil {
		return Info{}, err
	} else if hidden {
		return Info{}, &NotFound{env, path}
	}
	return f.Roots.Stat(ctx, env, path)
}

func (f filtered) Open(ctx context.Context, env, path string) (io.ReadSeekCloser, error) {
	if hidden, err := f.hides(path); err != nil {
		return nil, err
	} else if hidden {
		return nil, &NotFound{env, path}
	}
	return f.Roots.Open(ctx, env, path)
}
