package fileserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/gitrepo"
)

// GitOptions are those of one remote of gitfs_remotes. With "gitfs_" before it, an option is the default of all.
type GitOptions struct {
	gitrepo.Access
	Root       string      `arg:"root" doc:"Folder of the repository that is served."`
	Mountpoint string      `arg:"mountpoint" doc:"Where its files appear, such as salt://vendor."`
	Base       string      `arg:"base" default:"master" doc:"Branch or tag of the environment base."`
	Saltenv    *value.Dict `arg:"saltenv" doc:"The ref, root and mountpoint of single environments."`
	AllEnvs    string      `arg:"all_saltenvs" doc:"Branch or tag that serves every environment."`
	Fallback   string      `arg:"fallback" doc:"Branch or tag for an environment that has none."`
	NoMapping  bool        `arg:"disable_saltenv_mapping" doc:"Branches and tags are no environments by themselves."`
	RefTypes   []string    `arg:"ref_types" default:"[branch, tag, sha]" doc:"Kinds of ref that are environments."`
	Allowed    []string    `arg:"saltenv_whitelist" doc:"The only environments served: names, globs or regular expressions."`
	Denied     []string    `arg:"saltenv_blacklist" doc:"Environments that are not served."`
}

type envOptions struct {
	Ref        string  `arg:"ref"`
	Root       *string `arg:"root"`
	Mountpoint *string `arg:"mountpoint"`
}

// defaultBase is the default of the option base.
const defaultBase = "master"

// gitfs is the remotes of gitfs_remotes as one source.
type gitfs struct {
	Merged
	remotes []*gitRemote
}

// Envs leaves out an environment whose branch has gone from any remote, as if it had gone from all. Otherwise a
// branch that is deleted in one repository before another would fail every run that reads all top files.
func (g *gitfs) Envs(ctx context.Context) ([]string, error) {
	envs, err := g.Merged.Envs(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range g.remotes {
		repo, err := r.mirror.Copy(ctx)
		if err != nil {
			return nil, err
		}
		envs = slices.DeleteFunc(envs, func(env string) bool {
			if ref, _ := r.ref(env); env == "base" || ref != env || !repo.Gone(ref, r.RefTypes) {
				return false
			}
			if exposed, _ := r.exposes(env); !exposed { // after a time-out it stays listed, and reading it fails
				return false
			}
			_, err := repo.Tree(env, r.Fallback, r.RefTypes)
			return errors.Is(err, gitrepo.ErrGone)
		})
	}
	return envs, nil
}

// gitRemote serves a repository's branches and tags as environments. Until its first fetch it fails.
type gitRemote struct {
	GitOptions
	mirror *gitrepo.Mirror
	envs   map[string]envOptions
	// all are the remotes that this is one of.
	all *gitfs
}

func newGitRemote(item any, cfg *config.Files, mirrors *gitrepo.Set) (*gitRemote, error) {
	url, options, err := gitrepo.ParseRemote[GitOptions](item, cfg.Opts, "gitfs_")
	if err != nil {
		return nil, err
	}
	r := &gitRemote{GitOptions: options, envs: map[string]envOptions{}}
	common, _ := value.Repack(cfg.Opts.Get("gitfs_saltenv"))
	for _, name := range slices.Concat(common.Keys(), options.Saltenv.Keys()) {
		settings := value.NewDict()
		for _, layer := range []*value.Dict{common, options.Saltenv} {
			more, err := fn.Convert[*value.Dict](layer.Get(name))
			if err != nil {
				return nil, fmt.Errorf("saltenv %s: %w", value.Show(name), err)
			}
			settings.Update(more)
		}
		if r.envs[value.Str(name)], err = fn.Bind[envOptions](fn.Args{Keywords: settings}); err != nil {
			return nil, fmt.Errorf("saltenv %s: %w", value.Show(name), err)
		}
	}
	r.mirror, err = mirrors.Mirror(url, options.Access)
	return r, err
}

func (r *gitRemote) exposes(env string) (bool, error) {
	matches := func(pattern string) (bool, error) {
		if glob.Match(pattern, env) {
			return true, nil
		}
		if re, notRegexp := pyre.Compile(`(?:`+pattern+`)\Z`, 0); notRegexp == nil {
			return re.Matches(env)
		}
		return false, nil // it was meant as a glob
	}
	denied, err := pyre.Any(r.Denied, matches)
	exposed := err == nil && !denied
	if exposed && len(r.Allowed) > 0 {
		exposed, err = pyre.Any(r.Allowed, matches)
	}
	if err != nil {
		return false, fmt.Errorf("saltenv_whitelist or saltenv_blacklist cannot be applied to %.200s: %w", env, err)
	}
	return exposed, nil
}

func (r *gitRemote) Envs(ctx context.Context) ([]string, error) {
	repo, err := r.mirror.Copy(ctx)
	if err != nil {
		return nil, err
	}
	var envs []string
	for _, ref := range repo.Refs(r.RefTypes) {
		if ref == cmp.Or(r.AllEnvs, r.Base) {
			envs = append(envs, "base")
		} else if !r.NoMapping && r.AllEnvs == "" {
			envs = append(envs, ref)
		}
	}
	if ref, _ := r.ref("base"); repo.Gone(ref, r.RefTypes) {
		envs = append(envs, "base") // so that a run fails with the cause, and does not just find no top file
	}
	for env, options := range r.envs {
		if options.Ref != "" {
			envs = append(envs, env)
		}
	}
	slices.Sort(envs)
	var shown []string
	for _, env := range slices.Compact(envs) {
		if exposed, err := r.exposes(env); err != nil {
			return nil, err
		} else if exposed {
			shown = append(shown, env)
		}
	}
	return BaseFirst(shown), nil
}

// ref returns the ref of an environment, or "" if it has none, and whether the configuration names it.
func (r *gitRemote) ref(env string) (ref string, configured bool) {
	switch ref := cmp.Or(r.AllEnvs, r.envs[env].Ref); {
	case ref != "":
		return ref, true
	case env == "base":
		return r.Base, r.Base != defaultBase
	case r.NoMapping:
		return "", false
	}
	return env, false
}

func (r *gitRemote) root(env string) string { return *cmp.Or(r.envs[env].Root, &r.Root) }

// tree returns the top folder of an environment's ref, or nil if the remote has no part in the environment.
func (r *gitRemote) tree(ctx context.Context, env string) (*gitrepo.Copy, *gitrepo.Node, error) {
	ref, _ := r.ref(env)
	if exposed, err := r.exposes(env); !exposed || ref == "" && r.Fallback == "" {
		return nil, nil, err
	}
	repo, err := r.mirror.Copy(ctx)
	if err != nil {
		return nil, nil, err
	}
	tree, err := repo.Tree(ref, r.Fallback, r.RefTypes)
	if errors.Is(err, gitrepo.ErrGone) {
		return nil, nil, fmt.Errorf("the environment %q is not served: %w %s; restore it, or go on without it by salt-run fileserver.clear_cache", env, err, r.mirror.URL)
	} else if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", r.mirror.URL, err)
	}
	return repo, tree, nil
}

// at returns what serves an environment now.
func (r *gitRemote) at(ctx context.Context, env string) (Source, error) {
	repo, tree, err := r.tree(ctx, env)
	if repo == nil {
		return Merged{}, err
	}
	ref, configured := r.ref(env)
	root := r.root(env)
	switch {
	case tree != nil && HasFolder(tree, root):
		return GitTree(repo, tree, env, root, *cmp.Or(r.envs[env].Mountpoint, &r.Mountpoint)), nil
	case tree == nil && configured && !r.all.has(ctx, env, ref, ""):
		return nil, fmt.Errorf("the environment %q is not served: %s has no branch or tag %q", env, r.mirror.URL, ref)
	case tree != nil && (configured || env == "base") && !r.all.has(ctx, env, ref, root):
		return nil, fmt.Errorf("the environment %q is not served: %s has no folder %q in %q", env, r.mirror.URL, root, ref)
	}
	return Merged{}, nil
}

// has reports whether a remote serves an environment from a ref and, unless that is empty, a root. An option that is
// set for all remotes need not fit each.
func (g *gitfs) has(ctx context.Context, env, ref, root string) bool {
	return slices.ContainsFunc(g.remotes, func(r *gitRemote) bool {
		if own, _ := r.ref(env); own != ref || root != "" && r.root(env) != root {
			return false
		}
		_, tree, _ := r.tree(ctx, env) // that remote reports its own error
		return tree != nil && HasFolder(tree, root)
	})
}

// ask calls one of the package's functions on what serves an environment now.
func ask[T any](ctx context.Context, r *gitRemote, env, path string, f func(context.Context, Source, string, string) (T, error)) (answer T, err error) {
	source, err := r.at(ctx, env)
	if err != nil {
		return answer, err
	}
	return f(ctx, source, env, path)
}

func (r *gitRemote) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(r.Entries(ctx, env, prefix))
}

func (r *gitRemote) Entries(ctx context.Context, env, prefix string) ([]Entry, error) {
	return ask(ctx, r, env, prefix, Entries)
}

func (r *gitRemote) Read(ctx context.Context, env, path string) ([]byte, error) {
	return readAll(r.Open(ctx, env, path))
}

func (r *gitRemote) Stat(ctx context.Context, env, path string) (Info, error) {
	return ask(ctx, r, env, path, Stat)
}

func (r *gitRemote) Open(ctx context.Context, env, path string) (io.ReadSeekCloser, error) {
	return ask(ctx, r, env, path, Open)
}
