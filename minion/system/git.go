package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Git runs git in a folder.
type Git struct {
	Machine
	Dir  string
	User Account
	// Identities are the private keys to offer over ssh.
	Identities [][]byte
	// Login and Password are given over https. They reach neither a command line nor the repository's configuration.
	Login, Password string
}

// gitCredentials is a credential helper that answers from the environment.
const gitCredentials = `!f() { printf 'username=%s\npassword=%s\n' "$NATRON_GIT_LOGIN" "$NATRON_GIT_PASSWORD"; }; f`

// Try runs git. An exit code other than 0 is no error.
func (g Git) Try(ctx context.Context, parts ...any) (Output, error) {
	c := command("git", when(g.Login != "", "-c", "credential.helper=", "-c", "credential.helper="+gitCredentials), argv(parts...))
	c.Dir = cmp.Or(g.Dir, "/")
	c.User = string(g.User)
	c.Env = argv(c.Env, "GIT_TERMINAL_PROMPT=0", when(g.Login != "", "NATRON_GIT_LOGIN="+g.Login, "NATRON_GIT_PASSWORD="+g.Password))
	ssh := "GIT_SSH_COMMAND=ssh -o BatchMode=yes -o IdentitiesOnly=yes"
	for _, key := range g.Identities {
		file, err := TempFileFor(key, g.User)
		if err != nil {
			return Output{}, err
		}
		defer os.Remove(file)
		ssh += " -i " + value.ShellWord(file)
	}
	c.Env = append(c.Env, when(g.Identities != nil, ssh)...)
	return g.Exec(ctx, c)
}

// Run runs git, and returns its output without the last line break.
func (g Git) Run(ctx context.Context, parts ...any) (string, error) {
	out, err := g.Try(ctx, parts...)
	if err == nil {
		err = out.failure(command(fmt.Sprint("git ", parts[0])))
	}
	return strings.TrimSuffix(out.Stdout, "\n"), err
}

// Ask is Run for a question, to which the exit code 1 means that there is no answer.
func (g Git) Ask(ctx context.Context, parts ...any) (answer string, found bool, err error) {
	out, err := g.Try(ctx, parts...)
	if err == nil && out.Code != 1 {
		err = out.failure(command(fmt.Sprint("git ", parts[0])))
	}
	return strings.TrimSuffix(out.Stdout, "\n"), err == nil && out.Code == 0, err
}

// Commit returns the commit that a revision names, or "".
func (g Git) Commit(ctx context.Context, revision string) (string, error) {
	commit, _, err := g.Ask(ctx, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
	return commit, err
}

// Branch returns the branch that is checked out, or "".
func (g Git) Branch(ctx context.Context) (string, error) {
	ref, _, err := g.Ask(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Config returns a key's values, in the user's own configuration if global is set.
func (g Git) Config(ctx context.Context, key Operand, global bool) ([]string, error) {
	out, found, err := g.Ask(ctx, "config", GitScope(global), "--null", "--get-all", "--", key)
	if !found {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), nil
}

// GitScope returns the option of git config for the user's file or the repository's.
func GitScope(global bool) string {
	if global {
		return "--global"
	}
	return "--local"
}

// IsRepository reports whether the folder is itself a repository, bare or not.
func (g Git) IsRepository() bool {
	return Exists(filepath.Join(g.Dir, ".git")) || Exists(filepath.Join(g.Dir, "HEAD")) && Exists(filepath.Join(g.Dir, "objects"))
}

// Refs returns a repository's references, and the branch that its HEAD names.
func (g Git) Refs(ctx context.Context, url Operand) (refs map[string]string, head string, err error) {
	if !g.IsRepository() {
		g.Dir = ""
	}
	out, err := g.Run(ctx, "ls-remote", "--symref", "--", url)
	refs = map[string]string{}
	for _, line := range splitLines(out) {
		if target, name, _ := strings.Cut(line, "\t"); !strings.HasPrefix(target, "ref: ") {
			refs[name] = target
		} else if name == "HEAD" {
			head = strings.TrimPrefix(target, "ref: refs/heads/")
		}
	}
	return refs, head, err
}

// Revision is what a name means in a remote repository.
type Revision struct {
	// Commit may be abbreviated if Ref is empty.
	Commit, Ref string
	// Branch is set if Ref is a branch.
	Branch string
}

// Resolve finds a branch, a tag, a full reference or a commit among what Refs returned.
func Resolve(refs map[string]string, head, name string) (Revision, error) {
	if name == "HEAD" && head != "" {
		name = head
	}
	for _, ref := range []string{"refs/heads/" + name, "refs/tags/" + name, name} {
		if commit := cmp.Or(refs[ref+"^{}"], refs[ref]); commit != "" {
			r := Revision{Commit: commit, Ref: ref}
			if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
				r.Branch = branch
			}
			return r, nil
		}
	}
	switch commit := strings.ToLower(name); {
	case len(refs) == 0:
		return Revision{}, errors.New("the remote repository is empty")
	case len(commit) < 4 || strings.Trim(commit, "0123456789abcdef") != "":
		return Revision{}, fmt.Errorf("the remote repository has no branch or tag %q", name)
	default:
		return Revision{Commit: commit}, nil
	}
}
