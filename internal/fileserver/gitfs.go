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
	"github.com/natronhq/natron/internal/gitrepo"
	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/pyre"
	"github.com/natronhq/natron/internal/value"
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

// gitRemote serves a repository's branches and tags as environments. Until its first fetch it has none.
type gitRemote struct {
	GitOptions
	mirror *gitrepo.Mirror
	envs   map[string]envOptions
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

func (r *gitRemote) exposes(env string) bool {
	matches := func(pattern string) bool {
		if glob.Match(pattern, env) {
			return true
		}
		re, err := pyre.Compile(`(?:`+pattern+`)\Z`, 0)
		if err != nil {
			return false // it was meant as a glob
		}
		match, _ := re.Match(env)
		return match != nil
	}
	return !slices.ContainsFunc(r.Denied, matches) && (len(r.Allowed) == 0 || slices.ContainsFunc(r.Allowed, matches))
}

// repo returns nil until the first fetch, whose failure has been logged.
func (r *gitRemote) repo(ctx context.Context) (*gitrepo.Copy, error) {
	repo, err := r.mirror.Copy(ctx)
	if errors.Is(err, gitrepo.ErrNeverFetched) {
		return nil, nil
	}
	return repo, err
}

func (r *gitRemote) Envs(ctx context.Context) ([]string, error) {
	repo, err := r.repo(ctx)
	if repo == nil {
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
	for env, options := range r.envs {
		if options.Ref != "" {
			envs = append(envs, env)
		}
	}
	slices.Sort(envs)
	return BaseFirst(slices.DeleteFunc(slices.Compact(envs), func(env string) bool { return !r.exposes(env) })), nil
}

// at returns what serves an environment now.
func (r *gitRemote) at(ctx context.Context, env string) (Source, error) {
	repo, err := r.repo(ctx)
	if repo == nil || !r.exposes(env) {
		return Merged{}, err
	}
	own := r.envs[env]
	ref := cmp.Or(r.AllEnvs, own.Ref)
	if ref == "" && env == "base" {
		ref = r.Base
	} else if ref == "" && !r.NoMapping {
		ref = env
	}
	tree, err := repo.Tree(ref, r.RefTypes)
	if tree == nil && err == nil {
		tree, err = repo.Tree(r.Fallback, r.RefTypes)
	}
	if tree == nil || err != nil {
		return Merged{}, err
	}
	return GitTree(repo, tree, env, *cmp.Or(own.Root, &r.Root), *cmp.Or(own.Mountpoint, &r.Mountpoint)), nil
}

// ask calls one of the package's functions on what serves an environment now.
func ask[T any](ctx context.Context, r *gitRemote, env, path string, f func(context.Context, Source, string, string) (T, error)) (answer T, err error) {
	source, err := r.at(ctx, env)
	if err != nil {
		return answer, fmt.Errorf("%s: %w", r.mirror.URL, err)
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
