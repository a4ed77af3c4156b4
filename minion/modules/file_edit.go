package modules

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/textdiff"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// maxEdited is the size of the largest file that is edited or searched, which is done in memory.
const maxEdited = 256 << 20

// FileEdit is a change to a part of a text file.
type FileEdit struct {
	Path string
	// Change is given the text with LF line ends and no byte order mark, which the file gets back afterwards.
	Change func(text string) (string, error)
	// Raw gives Change the line ends as they are.
	Raw bool
	// Create makes a missing file, with Attrs.
	Create bool
	Attrs  safefile.Attrs
	// Backup, if not empty, is the suffix under which the old content is kept.
	Backup string
	// Marks are those of the text that the edit puts in.
	Marks value.Mark
}

// Edited is what an edit did, or would do.
type Edited struct {
	Changed, Created bool
	Diff             any
}

// editing keeps parallel states and jobs from undoing each other's edits.
var editing sync.Mutex

// EditFile makes an edit, or in a dry run tells what it would do. It writes through a symbolic link.
func EditFile(ctx context.Context, env *runtime.Env, edit FileEdit, dryRun bool) (Edited, error) {
	if !dryRun {
		editing.Lock()
		defer editing.Unlock()
	}
	path, err := safefile.Resolve(edit.Path)
	if err != nil {
		return Edited{}, err
	}
	old, had, err := readTextFile(path)
	created := edit.Create && safefile.Missing(err)
	if err != nil && !created {
		return Edited{}, err
	}
	before, restore := plainLines(old, edit.Raw)
	after, err := edit.Change(before)
	if err != nil {
		return Edited{}, fmt.Errorf("%s: %w", edit.Path, err)
	}
	if after == before && !created {
		return Edited{Diff: ""}, nil
	}
	edited := Edited{Changed: true, Created: created, Diff: textdiff.Unified(before, value.Marked(after, edit.Marks&^value.Quoted))}
	if dryRun {
		return edited, nil
	}
	if edit.Backup != "" && !created {
		if err := safefile.Write(path+edit.Backup, []byte(old), had); err != nil {
			return Edited{}, err
		}
	}
	return edited, safefile.Copy(safefile.Host, path, strings.NewReader(restore(after)), edit.Attrs)
}

func readTextFile(path string) (string, safefile.Attrs, error) {
	info, err := os.Stat(path)
	switch {
	case safefile.Missing(err):
		err = noSourceError("the file " + path + " does not exist")
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxEdited:
		err = fmt.Errorf("%s is larger than %d MiB, the limit for edits and searches", path, maxEdited>>20)
	}
	if err != nil {
		return "", safefile.Attrs{}, err
	}
	data, err := os.ReadFile(path)
	if slices.Contains(data, 0) {
		err = fmt.Errorf("%s is a binary file", path)
	}
	return string(data), safefile.Of(info), err
}

// plainLines takes off a byte order mark, and CRLF if every line has it. The function puts them back.
func plainLines(text string, raw bool) (string, func(string) string) {
	plain := strings.TrimPrefix(text, "\uFEFF")
	mark := text[:len(text)-len(plain)]
	if n := strings.Count(plain, "\r\n"); raw || n == 0 || n != strings.Count(plain, "\n") {
		return plain, func(s string) string { return mark + s }
	}
	return strings.ReplaceAll(plain, "\r\n", "\n"), func(s string) string {
		return mark + strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(s)
	}
}

// byLines makes a Change of a function on lines, each of which has its line end unless it was the file's last.
func byLines(change func(lines []string) ([]string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		lines, err := change(slices.Collect(strings.Lines(text)))
		for i := range max(len(lines)-1, 0) {
			lines[i] = endLine(lines[i])
		}
		return strings.Join(lines, ""), err
	}
}

// endLine adds a line end to text that lacks one and is not empty.
func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

func chompLine(line string) string { return strings.TrimRight(line, "\r\n") }

func lineEnd(line string) string { return line[len(chompLine(line)):] }

func lineIndent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// BackupSuffix is an argument that is a suffix, True for ".bak", or False for no backup.
type BackupSuffix string

// SetArg takes text or a bool.
func (b *BackupSuffix) SetArg(e value.Entry) error {
	if on, ok := e.Value.(bool); ok {
		if on {
			*b = ".bak"
		}
		return nil
	}
	suffix, err := fn.Convert[string](cmp.Or(e.Value, ""))
	*b = BackupSuffix(suffix)
	return err
}

// editResult is what the execution functions return: the diff, or whether there is one.
func editResult(edited Edited, show bool) any {
	if show {
		return edited.Diff
	}
	return edited.Changed
}

// SpelledValue returns a value of a map as text, and a number as it was written.
func SpelledValue(e value.Entry) string { return cmp.Or(e.Raw, value.Str(e.Value)) }
