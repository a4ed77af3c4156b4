package runtime

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/natronhq/natron/internal/host/platform"
)

// StandardShell is the shell that every such machine has.
const StandardShell = "cmd.exe"

func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

func isPowerShell(shell string) bool {
	return programName(shell) == "powershell" || programName(shell) == "pwsh"
}

// ShellArgv returns the words that have a shell, by default cmd.exe, run a line.
func ShellArgv(shell, line string) []string {
	shell = cmp.Or(shell, os.Getenv("COMSPEC"), StandardShell)
	switch {
	case programName(shell) == "cmd":
		return []string{shell, "/d", "/s", "/c", line}
	case isPowerShell(shell):
		return []string{shell, "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command", line}
	}
	return []string{shell, "-c", line}
}

// PathWord returns a path as one word for the standard shell. No path has a double quote.
func PathWord(path string) string { return `"` + path + `"` }

// ScriptIn returns a name for a script in a folder, and the words that run it. Windows goes by the name's ending.
func ScriptIn(dir, shell string) (path, word string) {
	if isPowerShell(shell) {
		path = filepath.Join(dir, "script.ps1")
		return path, "& '" + strings.ReplaceAll(path, "'", "''") + "'"
	}
	path = filepath.Join(dir, "script.cmd")
	return path, PathWord(path)
}

// SplitWords splits a command line that no shell reads.
func SplitWords(line string) ([]string, error) { return windows.DecomposeCommandLine(line) }

// launcher returns the command that starts the program.
func (p Process) launcher(ctx context.Context) (*exec.Cmd, error) {
	if p.Umask != "" {
		return nil, errors.New(`Windows has no "umask"`)
	}
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.SysProcAttr = platform.Grouped()
	if len(p.Argv) == 5 && programName(p.Argv[0]) == "cmd" && p.Argv[2] == "/s" {
		// It takes what stands between the outer quotes as it is, and does not undo the usual escapes.
		cmd.SysProcAttr.CmdLine = windows.ComposeCommandLine(p.Argv[:4]) + ` "` + p.Argv[4] + `"`
	}
	return cmd, nil
}

func runAs(_ *exec.Cmd, userName, groupName string) error {
	if userName != "" || groupName != "" {
		return errors.New("on Windows, Natron runs a command only as its own user")
	}
	return nil
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }
