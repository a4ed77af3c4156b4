// Package system inspects and changes what a Linux machine is made of: packages, services, accounts, crontabs, mounts
// and the like. Execution functions and states are both built on it.
//
// What callers name arrives as a Word, an Operand, a Path or a Line. Those types refuse, as an argument is bound,
// whatever a program would take for an option or a file for a second line.
package system

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/source"
)

// Command is a program to run.
type Command struct {
	Argv, Env        []string
	Dir, Stdin, User string
	// Uninterrupted has it run to its end even if this process stops.
	Uninterrupted bool
}

// Output is what a program printed, and its exit code.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Machine is the machine that this process runs on.
type Machine struct {
	// Exec runs a program. An exit code other than 0 is no error.
	Exec func(context.Context, Command) (Output, error)
	// Family is the os_family grain.
	Family string
}

// argv flattens words and lists of words.
func argv(parts ...any) []string {
	var words []string
	for _, part := range parts {
		switch part := part.(type) {
		case []string:
			words = append(words, part...)
		case []Word:
			words = append(words, Strings(part)...)
		default:
			words = append(words, fmt.Sprint(part))
		}
	}
	return words
}

// when returns the words if a condition holds, and otherwise none.
func when(condition bool, words ...any) []string {
	if !condition {
		return nil
	}
	return argv(words...)
}

// option returns "--name=value" for each value that is not empty.
func option[S ~string](name string, values ...S) []string {
	var words []string
	for _, v := range values {
		words = append(words, when(v != "", name+"="+string(v))...)
	}
	return words
}

// command returns a command whose output is in no user's language.
func command(parts ...any) Command { return Command{Argv: argv(parts...), Env: []string{"LC_ALL=C"}} }

// failure returns the error for an exit code other than 0.
func (o Output) failure(c Command) error {
	if o.Code == 0 {
		return nil
	}
	return fmt.Errorf("%s exited with %d: %s", c.Argv[0], o.Code, strings.TrimSpace(o.Stderr+"\n"+o.Stdout))
}

// output runs a command that has to succeed.
func (m Machine) output(ctx context.Context, c Command) (string, error) {
	out, err := m.Exec(ctx, c)
	if err == nil {
		err = out.failure(c)
	}
	return out.Stdout, err
}

func (m Machine) run(ctx context.Context, parts ...any) error {
	_, err := m.output(ctx, command(parts...))
	return err
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// Exists reports whether there is something at a path.
func Exists[S ~string](path S) bool {
	_, err := os.Stat(string(path))
	return err == nil
}

// splitLines returns the lines of a text, without their ends.
func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// Table is a configuration file of lines.
type Table struct {
	Path  string
	Lines []string
}

// ReadTable reads a file. One that is missing has no lines.
func ReadTable[S ~string](path S) (*Table, error) {
	data, err := os.ReadFile(string(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &Table{Path: string(path), Lines: splitLines(source.Decode(data))}, nil
}

// Save replaces the file.
func (t *Table) Save() error { return WriteConfig(t.Path, []byte(joinLines(t.Lines))) }

// WriteConfig replaces a file atomically. A new one is readable by all.
func WriteConfig(path string, data []byte) error {
	var attrs safefile.Attrs
	if !Exists(path) {
		attrs.Mode = safefile.Bits(0o644)
	}
	if err := safefile.MkdirAll(safefile.Host, filepath.Dir(path), safefile.Attrs{Mode: safefile.Bits(0o755)}); err != nil {
		return err
	}
	return safefile.Write(resolved(path), data, attrs)
}

// resolved returns where a path leads, or the path if it leads nowhere.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// put makes line the one line that matches, in the place of the first or else at the end. It returns Salt's word for
// what it did: "new", "update", or "" if same holds for the one line that matched.
func (t *Table) put(line string, matches, same func(string) bool) string {
	var kept []string
	found, did := false, ""
	for _, old := range t.Lines {
		switch {
		case !matches(old):
			kept = append(kept, old)
		case found:
			did = "update"
		case same(old):
			kept = append(kept, old)
			found = true
		default:
			kept = append(kept, line)
			found = true
			did = "update"
		}
	}
	t.Lines = kept
	if !found {
		t.Lines = append(kept, line)
		did = "new"
	}
	return did
}

// drop removes the lines that match, and reports whether there were any.
func (t *Table) drop(matches func(string) bool) bool {
	before := len(t.Lines)
	t.Lines = slices.DeleteFunc(t.Lines, matches)
	return len(t.Lines) < before
}

// Edits is held from the reading of a shared file to its writing, so that parallel states keep each other's changes.
var Edits sync.Mutex

// EditTable reads a file, and saves it if an edit reports a change.
func EditTable(path string, edit func(*Table) bool) error {
	Edits.Lock()
	defer Edits.Unlock()
	t, err := ReadTable(path)
	if err != nil || !edit(t) {
		return err
	}
	return t.Save()
}
