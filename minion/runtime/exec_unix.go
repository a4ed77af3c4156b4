//go:build unix

package runtime

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/internal/lang/value"
)

// StandardShell is the shell that every such machine has.
const StandardShell = "/bin/sh"

// ShellArgv returns the words that have a shell, by default the user's, run a line.
func ShellArgv(shell, line string) []string {
	return []string{cmp.Or(shell, os.Getenv("SHELL"), StandardShell), "-c", line}
}

// PathWord returns a path as one word for the standard shell.
func PathWord(path string) string { return value.ShellWord(path) }

// ScriptIn returns a name for a script in a folder, and the word that runs it.
func ScriptIn(dir, _ string) (path, word string) {
	path = filepath.Join(dir, "script")
	return path, PathWord(path)
}

// SplitWords splits a command line that no shell reads.
func SplitWords(line string) ([]string, error) { return shellquote.Split(line) }

// launcher returns the command that starts the program, in a group of its own so that its children are killed with it.
func (p Process) launcher(ctx context.Context) (*exec.Cmd, error) {
	argv := p.Argv
	if p.Umask != "" || slices.ContainsFunc(p.Env, func(v string) bool { return strings.HasPrefix(v, "PATH=") }) {
		// A umask is the whole process's, and Go looks programs up in its own PATH, so the child handles both.
		argv = append([]string{StandardShell, "-c", `{ [ -z "$0" ] || umask "$0"; } && exec "$@"`, p.Umask}, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = platform.Grouped()
	return cmd, nil
}

// runAs gives a command its user and group.
func runAs(cmd *exec.Cmd, userName, groupName string) error {
	if userName == "" && groupName == "" {
		return nil
	}
	account, err := RunAsAccount(userName)
	if err != nil {
		return err
	}
	gid := account.Gid
	if groupName != "" {
		group, err := user.LookupGroup(groupName)
		if err != nil {
			return err
		}
		gid = group.Gid
	}
	cmd.Env = append(cmd.Env, "HOME="+account.HomeDir, "USER="+account.Username, "LOGNAME="+account.Username)
	if account.Uid == strconv.Itoa(os.Geteuid()) && gid == strconv.Itoa(os.Getegid()) {
		return nil
	}
	groups, err := account.GroupIds()
	var ids []uint32
	for _, text := range append([]string{account.Uid, gid}, groups...) {
		id, bad := strconv.ParseUint(text, 10, 32)
		ids = append(ids, uint32(id))
		err = errors.Join(err, bad)
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	return err
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}
