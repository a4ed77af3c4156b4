package pillar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/gitrepo"
)

// ownBranch, as a remote's branch, means the one that is named like the pillarenv.
const ownBranch = "__env__"

// GitOptions are those of one remote of the ext_pillar git. With "git_pillar_" before it, an option is the default of all.
type GitOptions struct {
	gitrepo.Access
	Branch     string `arg:"branch" default:"master" doc:"Branch or tag of a remote that names none before its URL."`
	Base       string `arg:"base" default:"master" doc:"The branch that is the environment base."`
	Env        string `arg:"env" doc:"The environment, if it is not named like the branch."`
	Root       string `arg:"root" doc:"Folder of the repository that holds the top file."`
	Mountpoint string `arg:"mountpoint" doc:"Where its files appear to the other remotes of its environment."`
	AllEnvs    string `arg:"all_saltenvs" doc:"With the branch __env__, the branch that serves every environment."`
	Fallback   string `arg:"fallback" doc:"Branch for an environment that has none."`
	Includes   bool   `arg:"includes" default:"True" doc:"Let its files include those of the other remotes of its environment."`
}

type gitRemote struct {
	GitOptions
	mirror *gitrepo.Mirror
}

// gitRemotes is the ext_pillar git. Each remote is a pillar tree with its own top file.
type gitRemotes []gitRemote

func newGit(args any, opts *value.Dict, mirrors *gitrepo.Set) (Ext, error) {
	items, err := fn.Convert[[]any](args)
	if err != nil {
		return nil, err
	}
	var remotes gitRemotes
	for i, item := range items {
		text, options, err := gitrepo.ParseRemote[GitOptions](item, opts, "git_pillar_")
		remote, words := gitRemote{GitOptions: options}, strings.Fields(text)
		switch {
		case err != nil:
		case len(words) == 2:
			remote.Branch = words[0]
			fallthrough
		case len(words) == 1:
			remote.mirror, err = mirrors.Mirror(words[len(words)-1], options.Access)
		default:
			err = errors.New(`want "BRANCH URL"`)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i+1, err)
		}
		remotes = append(remotes, remote)
	}
	return remotes, nil
}

// place returns the remote's environment and ref in one compilation.
func (g gitRemote) place(run *Run) (env, ref string) {
	env, ref = g.Branch, g.Branch
	if ref == ownBranch {
		env = cmp.Or(run.Pillarenv, run.Saltenv, "base")
		ref = cmp.Or(g.AllEnvs, env)
		if ref == "base" {
			ref = g.Base
		}
	}
	if env == g.Base {
		env = "base"
	}
	return cmp.Or(g.Env, env), ref
}

func (g gitRemote) files(ctx context.Context, env, ref string) (fileserver.Source, error) {
	repo, err := g.mirror.Copy(ctx)
	if err != nil {
		return nil, err
	}
	switch tree, err := repo.Tree(ref, g.Fallback, []string{"branch", "tag", "sha"}); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", g.mirror.URL, err)
	case tree != nil && g.Branch != ownBranch && !fileserver.HasFolder(tree, g.Root):
		return nil, fmt.Errorf("%s has no folder %q in %q", g.mirror.URL, g.Root, ref)
	case tree != nil:
		return fileserver.GitTree(repo, tree, env, g.Root, g.Mountpoint), nil
	case g.Branch == ownBranch:
		return fileserver.Merged{}, nil
	}
	return nil, fmt.Errorf("%s has no branch or tag %q", g.mirror.URL, ref)
}

func (remotes gitRemotes) Pillar(ctx context.Context, run *Run, sofar *value.Dict) (*value.Dict, error) {
	envs, trees, byEnv := make([]string, len(remotes)), make([]fileserver.Source, len(remotes)), map[string]fileserver.Merged{}
	for i, remote := range remotes {
		env, ref := remote.place(run)
		if run.Pillarenv != "" && env != run.Pillarenv {
			continue
		}
		files, err := remote.files(ctx, env, ref)
		if err != nil {
			return nil, err
		}
		envs[i], trees[i], byEnv[env] = env, files, append(byEnv[env], files)
	}
	pillar := value.NewDict()
	for i, files := range trees {
		if files == nil || remotes[i].Mountpoint != "" {
			continue
		}
		if remotes[i].Includes {
			files = slices.Concat(fileserver.Merged{files}, byEnv[envs[i]])
		}
		run.options.Merge(pillar, run.Tree(ctx, fileserver.Snapshot(files), envs[i:i+1], sofar))
	}
	return pillar, nil
}

// UpdateGit fetches the remotes of the ext_pillar git, or those of a branch or a URL, and tells of each whether it changed.
func (c *Compiler) UpdateGit(ctx context.Context, branch, url string) (*value.Dict, error) {
	results, changed := value.NewDict(), map[*gitrepo.Mirror]any{}
	var failures []error
	for _, ext := range c.exts {
		remotes, _ := ext.Ext.(gitRemotes)
		for _, remote := range remotes {
			if branch != "" && branch != remote.Branch || url != "" && url != remote.mirror.URL {
				continue
			}
			if _, fetched := changed[remote.mirror]; !fetched {
				moved, err := remote.mirror.Fetch(ctx)
				changed[remote.mirror], failures = nil, append(failures, err)
				if moved {
					changed[remote.mirror] = true
				}
			}
			results.Set(remote.Branch+" "+remote.mirror.URL, changed[remote.mirror])
		}
	}
	if results.Len() == 0 {
		return nil, errors.New("the ext_pillar git has no such remote")
	}
	return results, errors.Join(failures...)
}
