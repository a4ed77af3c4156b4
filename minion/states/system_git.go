package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/system"
)

func gitStates() []*Func {
	return []*Func{
		systemState("git.latest", "Clone a repository, and keep it at a branch, tag or commit.", gitLatest),
		systemState("git.cloned", "Clone a repository once.", gitCloned),
		systemState("git.present", "Make an empty repository.", gitPresent),
		systemState("git.config_set", "Set a key of git's configuration.", gitConfigSet),
		systemState("git.config_unset", "Remove keys of git's configuration.", gitConfigUnset),
	}
}

type gitCloneArgs struct {
	Name   system.Operand `arg:"name,required" doc:"URL of the repository."`
	Target system.Path    `arg:"target,required" doc:"Folder to have it in."`
	Branch system.Word    `arg:"branch" doc:"Local branch to have checked out."`
	modules.GitAccess
}

func (a gitCloneArgs) git(ctx context.Context, env *Env) (system.Git, error) {
	if a.Target == "" {
		return system.Git{}, errors.New("the target is empty")
	} else if a.HTTPSUser != "" && strings.HasPrefix(string(a.Name), "http://") {
		return system.Git{}, errors.New("https_user is not sent over plain http")
	}
	return a.Git(ctx, env.Env, a.Target)
}

// gitStep returns a step that runs git.
func gitStep(g system.Git, words ...any) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := g.Run(ctx, words...)
		return err
	}
}

// gitOutside returns git for a command that makes the folder.
func gitOutside(g system.Git) system.Git {
	g.Dir = ""
	return g
}

// gitClear adds the step that empties a folder which is in a new repository's way, if the named argument allows it.
func gitClear(steps *systemSteps, dir string, allowed bool, argument, change string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, os.ErrNotExist) || err == nil && len(entries) == 0:
		return nil
	case err != nil:
		return err
	case !allowed:
		return fmt.Errorf("%s is not empty and is no repository: to remove what is in it, set %s", dir, argument)
	}
	steps.add(func(context.Context) (err error) {
		for _, entry := range entries {
			err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
		return err
	}, change, true)
	return safefile.CheckRemovable(dir)
}

// gitForceReset is force_reset: False, True or remote-changes.
type gitForceReset struct{ diverged, edited bool }

// SetArg takes a bool or remote-changes.
func (r *gitForceReset) SetArg(e value.Entry) (err error) {
	r.diverged = value.Str(e.Value) == "remote-changes"
	if !r.diverged {
		r.edited, err = fn.Convert[bool](e.Value)
		r.diverged = r.edited
	}
	return err
}

type gitLatestArgs struct {
	gitCloneArgs
	Rev           system.Word   `arg:"rev" default:"HEAD" doc:"Branch, tag or commit of the remote repository."`
	Remote        system.Word   `arg:"remote" default:"origin" doc:"Name of the remote."`
	UpdateHead    bool          `arg:"update_head" default:"true" doc:"False only fetches."`
	ForceCheckout bool          `arg:"force_checkout" doc:"Discard edits that keep branch from being checked out."`
	ForceClone    bool          `arg:"force_clone" doc:"Empty a target that is no repository."`
	ForceFetch    bool          `arg:"force_fetch" doc:"Follow tags that have moved, even with sync_tags False."`
	ForceReset    gitForceReset `arg:"force_reset" doc:"True discards local edits and commits. remote-changes does so only when rev has moved."`
	Submodules    bool          `arg:"submodules" doc:"Update submodules too."`
	Bare          bool          `arg:"bare" doc:"Have no working tree."`
	Mirror        bool          `arg:"mirror" doc:"Have no working tree, and every reference of the remote."`
	FetchTags     bool          `arg:"fetch_tags" default:"true" doc:"Fetch every tag."`
	SyncTags      bool          `arg:"sync_tags" default:"true" doc:"Follow tags that have moved."`
	Depth         int           `arg:"depth" doc:"Number of commits to clone."`
	_             fn.Lacks      `arg:"refspec_branch,refspec_tag"`
}

// gitUpdate gathers the steps that bring a folder to a revision.
type gitUpdate struct {
	gitLatestArgs
	g     system.Git
	want  system.Revision
	steps systemSteps
}

func gitLatest(ctx context.Context, env *Env, a gitLatestArgs) (Plan, error) {
	g, err := a.git(ctx, env)
	if err != nil {
		return Plan{}, err
	}
	refs, head, err := g.Refs(ctx, a.Name)
	u := &gitUpdate{gitLatestArgs: a, g: g}
	u.Bare = a.Bare || a.Mirror
	if err == nil && !u.Bare {
		u.want, err = system.Resolve(refs, head, string(a.Rev))
	}
	switch {
	case err != nil:
	case !g.IsRepository():
		err = u.clone()
	case u.Bare:
		err = cmp.Or(u.address(ctx), u.updateBare(ctx, refs))
	default:
		err = cmp.Or(u.address(ctx), u.update(ctx))
	}
	if u.steps != nil && a.Submodules && !u.Bare {
		u.steps.add(gitStep(g, "submodule", "update", "--init", "--recursive"))
	}
	return u.steps.plan("The repository in "+g.Dir, "updated", "up to date"), err
}

func (u *gitUpdate) clone() error {
	if err := gitClear(&u.steps, u.g.Dir, u.ForceClone, "force_clone", "forced clone"); err != nil {
		return err
	}
	options := []string{"--origin=" + string(u.Remote)}
	if u.Bare {
		options = []string{map[bool]string{true: "--mirror", false: "--bare"}[u.Mirror]}
	} else if tag, isTag := strings.CutPrefix(u.want.Ref, "refs/tags/"); u.want.Branch != "" || isTag && u.Depth > 0 {
		options = append(options, "--branch="+cmp.Or(u.want.Branch, tag))
	}
	// A commit that no reference names may lie deeper than any depth.
	if u.Depth > 0 && (u.Bare || u.want.Ref != "") {
		options = append(options, "--depth="+strconv.Itoa(u.Depth))
	}
	u.steps.add(gitStep(gitOutside(u.g), "clone", options, "--", u.Name, u.g.Dir), "new", modules.ShowURL(string(u.Name))+" => "+u.g.Dir)
	if u.Bare {
		return nil
	}
	u.steps.add(func(ctx context.Context) error {
		commit, err := u.fetch(ctx, false)
		if err == nil && u.Branch != "" {
			_, err = u.g.Run(ctx, "checkout", "-B", u.Branch, commit)
		} else if err == nil {
			_, err = u.g.Run(ctx, "reset", "--hard", commit)
		}
		if err != nil {
			return err
		}
		return u.track(ctx)
	}, "revision", systemOldNew(nil, u.want.Commit))
	return nil
}

// address adds the step that gives the remote its URL.
func (u *gitUpdate) address(ctx context.Context) error {
	urls, err := u.g.Config(ctx, system.Operand("remote."+u.Remote+".url"), false)
	if !slices.Contains(urls, string(u.Name)) {
		verb := map[bool]string{true: "add", false: "set-url"}[urls == nil]
		u.steps.add(gitStep(u.g, "remote", verb, "--", u.Remote, u.Name), "new", modules.ShowURL(string(u.Name))+" => "+string(u.Remote))
	}
	return err
}

func (u *gitUpdate) updateBare(ctx context.Context, remote map[string]string) error {
	local, _, err := u.g.Refs(ctx, ".")
	specs, changed := []string{"+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"}, map[string]any{}
	for ref, commit := range remote {
		kept := strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/") || u.Mirror && ref != "HEAD"
		if kept && local[ref] != commit {
			changed[ref] = systemOldNew(local[ref], commit)
		}
	}
	if u.Mirror {
		specs = []string{"+refs/*:refs/*"}
	}
	if len(changed) > 0 {
		u.steps.add(gitStep(u.g, "fetch", u.Remote, specs), "fetch", changed)
	}
	return err
}

// fetch returns the wanted commit. Unless always is set, it fetches only if that is missing.
func (u *gitUpdate) fetch(ctx context.Context, always bool) (string, error) {
	commit, err := u.g.Commit(ctx, u.want.Commit)
	if err != nil || commit != "" && !always {
		return commit, err
	}
	tracking := "refs/remotes/" + string(u.Remote) + "/"
	words := []string{string(u.Remote), "+refs/heads/*:" + tracking + "*"}
	shallow := system.Exists(filepath.Join(u.g.Dir, ".git", "shallow"))
	switch {
	case shallow && u.want.Branch != "":
		words[1] = "+" + u.want.Ref + ":" + tracking + u.want.Branch
	case shallow && u.want.Ref == "":
		words = append(words, "--unshallow")
	case u.want.Branch == "" && u.want.Ref != "":
		words = append(words, u.want.Ref)
	}
	if u.FetchTags && !shallow {
		words = append(words, "--tags")
	}
	if u.ForceFetch || u.SyncTags {
		words = append(words, "--force")
	}
	if _, err := u.g.Run(ctx, "fetch", words); err != nil {
		return "", err
	}
	if commit, err = u.g.Commit(ctx, u.want.Commit); err == nil && commit == "" {
		err = fmt.Errorf("the remote repository has no commit %s", u.want.Commit)
	}
	return commit, err
}

// track has the branch that is checked out follow the wanted one.
func (u *gitUpdate) track(ctx context.Context) error {
	branch, err := u.g.Branch(ctx)
	if branch == "" || u.want.Branch == "" {
		return err
	}
	return cmp.Or(gitStep(u.g, "config", "branch."+branch+".remote", u.Remote)(ctx), gitStep(u.g, "config", "branch."+branch+".merge", u.want.Ref)(ctx))
}

func (u *gitUpdate) update(ctx context.Context) error {
	if !u.UpdateHead {
		commit, err := u.g.Commit(ctx, u.want.Commit)
		if commit == "" {
			u.steps.add(func(ctx context.Context) error {
				_, err := u.fetch(ctx, true)
				return err
			}, "fetch", u.want.Commit)
		}
		return err
	}
	head, noHead := u.g.Commit(ctx, "HEAD")
	branch, noBranch := u.g.Branch(ctx)
	edits, err := u.g.Run(ctx, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
	if err = cmp.Or(noHead, noBranch, err); err != nil {
		return err
	}
	var changes []any
	if !strings.HasPrefix(head, u.want.Commit) {
		changes = append(changes, "revision", systemOldNew(head, u.want.Commit))
	}
	switches := u.Branch != "" && string(u.Branch) != branch
	if switches {
		changes = append(changes, "local branch", systemOldNew(branch, string(u.Branch)))
	}
	if edits != "" && (u.ForceReset.edited || u.ForceReset.diverged && changes != nil) {
		changes = append(changes, "forced update", true)
	}
	if changes != nil {
		u.steps.add(func(ctx context.Context) error { return u.move(ctx, switches) }, changes...)
	}
	return nil
}

// move brings the working tree to the wanted commit, on another branch if switches is set.
func (u *gitUpdate) move(ctx context.Context, switches bool) error {
	commit, err := u.fetch(ctx, true)
	if err == nil && switches {
		var tip string
		words := []string{string(u.Branch), "--"}
		tip, err = u.g.Commit(ctx, "refs/heads/"+string(u.Branch))
		if tip == "" {
			words = []string{"-b", string(u.Branch), commit}
		}
		if u.ForceCheckout || u.ForceReset.diverged {
			words = slices.Insert(words, 0, "--force")
		}
		err = cmp.Or(err, gitStep(u.g, "checkout", words)(ctx))
	}
	if err != nil {
		return err
	}
	if u.ForceReset.diverged {
		_, err = u.g.Run(ctx, "reset", "--hard", commit)
	} else {
		err = u.fastForward(ctx, commit)
	}
	if err != nil {
		return err
	}
	return u.track(ctx)
}

func (u *gitUpdate) fastForward(ctx context.Context, commit string) error {
	head, err := u.g.Commit(ctx, "HEAD")
	if err != nil {
		return err
	}
	if _, forward, err := u.g.Ask(ctx, "merge-base", "--is-ancestor", cmp.Or(head, commit), commit); !forward {
		return cmp.Or(err, fmt.Errorf("going from %.7s to %.7s is no fast-forward: to discard what is local, set force_reset", head, commit))
	}
	return gitStep(u.g, "merge", "--ff-only", commit)(ctx)
}

func gitCloned(ctx context.Context, env *Env, a gitCloneArgs) (Plan, error) {
	g, err := a.git(ctx, env)
	if err != nil {
		return Plan{}, err
	}
	var steps systemSteps
	if !g.IsRepository() {
		var options []string
		if a.Branch != "" {
			options = []string{"--branch=" + string(a.Branch)}
		}
		steps.add(gitStep(gitOutside(g), "clone", options, "--", a.Name, g.Dir), "new", modules.ShowURL(string(a.Name))+" => "+g.Dir)
		return steps.plan("The repository in "+g.Dir, "cloned", ""), nil
	}
	branch, err := g.Branch(ctx)
	if a.Branch != "" && branch != string(a.Branch) {
		steps.add(gitStep(g, "checkout", a.Branch, "--"), "branch", systemOldNew(branch, string(a.Branch)))
	}
	return steps.plan("The repository in "+g.Dir, "put on its branch", "cloned"), err
}

type gitPresentArgs struct {
	Name           system.Path    `arg:"name,required" doc:"The repository's folder."`
	Force          bool           `arg:"force" doc:"Empty a folder that is no repository."`
	Bare           bool           `arg:"bare" default:"true" doc:"Have no working tree."`
	Template       system.Path    `arg:"template" doc:"Folder of git's templates."`
	SeparateGitDir system.Path    `arg:"separate_git_dir" doc:"Where its .git is kept."`
	Shared         system.Word    `arg:"shared" doc:"Who shares it, as git init takes it."`
	User           system.Account `arg:"user" doc:"User to run git as."`
	_              fn.Ignores     `arg:"password,output_encoding"`
}

func gitPresent(_ context.Context, env *Env, a gitPresentArgs) (Plan, error) {
	g := system.Git{Machine: env.Machine(), Dir: string(a.Name), User: a.User}
	var steps systemSteps
	if !g.IsRepository() {
		// A working tree may be made of the files that are there.
		if a.Bare || a.Force {
			if err := gitClear(&steps, g.Dir, a.Force, "force", "forced init"); err != nil {
				return Plan{}, err
			}
		}
		options := []string{"--template=" + string(a.Template), "--separate-git-dir=" + string(a.SeparateGitDir), "--shared=" + strings.ToLower(string(a.Shared))}
		options = slices.DeleteFunc(options, func(o string) bool { return strings.HasSuffix(o, "=") })
		if a.Bare {
			options = append(options, "--bare")
		}
		steps.add(gitStep(gitOutside(g), "init", options, "--", g.Dir), "new", env.Chunk.Name())
	}
	return steps.plan(systemSubject(env, "repository"), "created", "present"), nil
}

type gitConfigArgs struct {
	Name     system.Operand `arg:"name,required" doc:"A key such as user.name."`
	Value    *string        `arg:"value" doc:"Its value."`
	Multivar fn.Names       `arg:"multivar" doc:"Its values, if it has several."`
	Repo     system.Path    `arg:"repo" doc:"The repository's folder."`
	User     system.Account `arg:"user" doc:"User to run git as."`
	Global   bool           `arg:"global" doc:"Set it in the user's own configuration."`
	_        fn.Ignores     `arg:"password,output_encoding"`
}

func gitConfigSet(ctx context.Context, env *Env, a gitConfigArgs) (Plan, error) {
	want := []string(a.Multivar)
	switch {
	case (a.Value == nil) == (len(want) == 0):
		return Plan{}, errors.New("give either value or multivar")
	case a.Global == (a.Repo != ""):
		return Plan{}, errors.New("give either repo or global")
	case a.Value != nil:
		want = []string{*a.Value}
	}
	g := system.Git{Machine: env.Machine(), Dir: string(a.Repo), User: a.User}
	if !a.Global && !system.Exists(a.Repo) {
		return systemPending(fmt.Errorf("%s does not exist", a.Repo)), nil
	}
	have, err := g.Config(ctx, a.Name, a.Global)
	var steps systemSteps
	if !slices.Equal(have, want) {
		change := systemOldNew(have, want)
		if have == nil {
			change.Set("old", nil)
		}
		for i, v := range want {
			action := map[bool]string{true: "--replace-all", false: "--add"}[i == 0]
			steps.add(gitStep(g, "config", system.GitScope(a.Global), action, "--", a.Name, v), env.Chunk.Name(), change)
		}
	}
	return steps.plan(systemSubject(env, "key"), "set", "set"), err
}
