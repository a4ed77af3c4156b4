package modules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func fileEditFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("file.replace", "Replace what a regular expression matches in a file.", fileReplace),
		fn.New("file.blockreplace", "Replace the lines between two markers.", fileBlockreplace, fn.Repeatable),
		fn.New("file.line", "Insert, replace or delete a line.", fileLine),
		fn.New("file.comment", "Comment out the lines that a regular expression matches.", fileCommenting(true), fn.Repeatable),
		fn.New("file.uncomment", "Uncomment the lines that a regular expression matches.", fileCommenting(false), fn.Repeatable),
		fn.New("file.append", "Add lines to the end of a file.", fileAdding("Wrote", AppendText)),
		fn.New("file.prepend", "Add lines to the start of a file.", fileAdding("Prepended", func(old, more string) string { return more + old })),
		fn.New("file.search", "Tell whether a regular expression matches in a file.", fileSearch, fn.ReadOnly),
		fn.New("file.contains_regex", "Tell whether a regular expression matches in a file.", fileContainsRegex, fn.ReadOnly),
		fn.New("file.contains", "Tell whether a file has a text.", fileContains, fn.ReadOnly),
	}
}

// RegexFlags is an argument that is a number, or names such as MULTILINE.
type RegexFlags pyre.Flags

// SetArg takes one flag or a list.
func (f *RegexFlags) SetArg(e value.Entry) error {
	names, err := fn.Convert[[]string](e.Value)
	if err != nil {
		return err
	}
	flags, err := pyre.ParseFlags(names...)
	*f = RegexFlags(flags)
	return err
}

// NotFoundArgs say where text goes that a file lacks.
type NotFoundArgs struct {
	Append  bool `arg:"append_if_not_found" doc:"Add it at the end if it is not there."`
	Prepend bool `arg:"prepend_if_not_found" doc:"Add it at the start if it is not there."`
}

// Add returns the text with more lines, or as it is if neither end is chosen.
func (a NotFoundArgs) Add(text, lines string) (string, error) {
	switch {
	case a.Append && a.Prepend:
		return "", errors.New("set only one of append_if_not_found and prepend_if_not_found")
	case a.Append:
		return AppendText(text, lines), nil
	case a.Prepend:
		return lines + text, nil
	}
	return text, nil
}

// AppendText adds to a text, starting on a new line.
func AppendText(text, more string) string {
	if more == "" {
		return text
	}
	return endLine(text) + more
}

// ReplaceArgs are the arguments of file.replace after the path.
type ReplaceArgs struct {
	Pattern fn.Text    `arg:"pattern,required" doc:"Regular expression, in Python's syntax."`
	Repl    fn.Text    `arg:"repl,required" doc:"Replacement, in which \\1 is a group."`
	Count   int        `arg:"count" doc:"How many matches to replace. 0 is all."`
	Flags   RegexFlags `arg:"flags" default:"8" doc:"Flags by name or number. 8 is MULTILINE."`
	NotFoundArgs
	NotFound        fn.Text      `arg:"not_found_content,keyword" doc:"What to add. The default is repl."`
	Backup          BackupSuffix `arg:"backup,keyword" default:".bak" doc:"Suffix of a copy of the old file, or False."`
	ShowChanges     bool         `arg:"show_changes,keyword" default:"True" doc:"Report a diff."`
	IgnoreIfMissing bool         `arg:"ignore_if_missing,keyword" doc:"Do nothing if there is no such file."`
	Literal         bool         `arg:"backslash_literal,keyword" doc:"Give backslashes in repl no meaning."`
	_               fn.Ignores   `arg:"bufsize,preserve_inode"`
}

// Edit returns the edit of a file.
func (a ReplaceArgs) Edit(path string) FileEdit {
	return FileEdit{
		Path: path, Change: a.change, Backup: string(a.Backup), Marks: value.Marks(value.Tuple{a.Pattern.V, a.Repl.V, a.NotFound.V}),
		Raw: strings.Contains(a.Pattern.String(), `\r`) || strings.Contains(a.Pattern.String(), "\r"),
	}
}

func (a ReplaceArgs) change(text string) (string, error) {
	re, err := pyre.Compile(a.Pattern.String(), pyre.Flags(a.Flags))
	if err != nil {
		return "", err
	}
	replaced, n, err := re.Sub(a.template(), text, max(a.Count, 0))
	if err != nil || n > 0 {
		return replaced, err
	}
	content := a.Repl.String()
	if a.NotFound.V != nil {
		content = a.NotFound.String()
	}
	if strings.Contains("\n"+endLine(text), "\n"+endLine(content)) && content != "" || content == "" && strings.Contains("\n"+text, "\n\n") {
		return text, nil
	}
	return a.Add(text, content+"\n")
}

// template returns repl with the backslashes of marked text made literal, since that is data.
func (a ReplaceArgs) template() string {
	marked, ok := a.Repl.V.(*value.Text)
	if !ok {
		marked = &value.Text{S: a.Repl.String()}
	}
	var b strings.Builder
	for part, span := range marked.Parts() {
		if a.Literal || span.Mark != 0 {
			part = strings.ReplaceAll(part, `\`, `\\`)
		}
		b.WriteString(part)
	}
	return b.String()
}

func fileReplace(ctx context.Context, env *runtime.Env, a struct {
	filePathArgs
	ReplaceArgs
	DryRun     bool `arg:"dry_run,keyword" doc:"Change nothing."`
	SearchOnly bool `arg:"search_only,keyword" doc:"Only tell whether it matches."`
}) (any, error) {
	if a.SearchOnly {
		return searchFile(string(a.Path), a.Pattern.String(), pyre.Flags(a.Flags), a.IgnoreIfMissing)
	}
	edited, err := EditFile(ctx, env, a.Edit(string(a.Path)), a.DryRun)
	if a.IgnoreIfMissing && safefile.Missing(err) {
		return false, nil
	}
	return editResult(edited, a.ShowChanges), err
}

func searchFile(path, pattern string, flags pyre.Flags, mayBeMissing bool) (bool, error) {
	re, err := pyre.Compile(pattern, flags)
	if err != nil {
		return false, err
	}
	text, _, err := readTextFile(path)
	if mayBeMissing && safefile.Missing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	text, _ = plainLines(text, strings.Contains(pattern, `\r`))
	m, err := re.Search(text)
	return m != nil, err
}

func fileSearch(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Pattern         string     `arg:"pattern,required" doc:"Regular expression, in Python's syntax."`
	Flags           RegexFlags `arg:"flags" default:"8" doc:"Flags by name or number. 8 is MULTILINE."`
	IgnoreIfMissing bool       `arg:"ignore_if_missing,keyword" doc:"Return False if there is no such file."`
	Multiline       bool       `arg:"multiline,keyword" doc:"Add the flag MULTILINE."`
	_               fn.Ignores `arg:"bufsize"`
}) (bool, error) {
	if a.Multiline {
		a.Flags |= RegexFlags(pyre.Multiline)
	}
	return searchFile(string(a.Path), a.Pattern, pyre.Flags(a.Flags), a.IgnoreIfMissing)
}

func fileContainsRegex(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Regex string   `arg:"regex,required" doc:"Regular expression, in Python's syntax."`
	_     fn.Lacks `arg:"lchar"`
}) (bool, error) {
	return searchFile(string(a.Path), a.Regex, pyre.Multiline, true)
}

func fileContains(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Text string `arg:"text,required" doc:"What to look for."`
}) (bool, error) {
	text, _, err := readTextFile(string(a.Path))
	if safefile.Missing(err) {
		return false, nil
	}
	return strings.Contains(text, strings.TrimSpace(a.Text)), err
}

func fileAdding(verb string, add func(old, more string) string) func(context.Context, *runtime.Env, fileLinesArgs) (string, error) {
	return func(ctx context.Context, env *runtime.Env, a fileLinesArgs) (string, error) {
		more, count := a.text()
		_, err := EditFile(ctx, env, FileEdit{Path: string(a.Path), Create: true, Change: func(old string) (string, error) {
			return add(old, more), nil
		}}, false)
		return fmt.Sprintf(`%s %d lines to "%s"`, verb, count, a.Path), err
	}
}

// BlockArgs are the arguments of file.blockreplace after the path.
type BlockArgs struct {
	Start   string  `arg:"marker_start" default:"#-- start managed zone --" doc:"Text of the line before the block."`
	End     string  `arg:"marker_end" default:"#-- end managed zone --" doc:"Text of the line after the block."`
	Content fn.Text `arg:"content" doc:"The block."`
	NotFoundArgs
	Backup      BackupSuffix `arg:"backup" default:".bak" doc:"Suffix of a copy of the old file, or False."`
	ShowChanges bool         `arg:"show_changes,keyword" default:"True" doc:"Report a diff."`
	Newline     *bool        `arg:"append_newline,keyword" doc:"Add a line break to the block. The default is to add one if it has none."`
	Before      string       `arg:"insert_before_match,keyword" doc:"Put a missing block before the first line that this matches."`
	After       string       `arg:"insert_after_match,keyword" doc:"Put a missing block after the first line that this matches."`
}

// Edit returns the edit of a file.
func (a BlockArgs) Edit(path string) FileEdit {
	return FileEdit{Path: path, Change: byLines(a.change), Backup: string(a.Backup), Marks: value.Marks(a.Content.V)}
}

func (a BlockArgs) change(lines []string) ([]string, error) {
	content := strings.ReplaceAll(a.Content.String(), "\r\n", "\n")
	if a.Newline == nil && !strings.HasSuffix(content, "\n") || a.Newline != nil && *a.Newline {
		content += "\n"
	}
	if a.Start == "" || a.End == "" || strings.Contains(content, a.End) {
		return nil, errors.New("a marker is empty, or the content has marker_end in it")
	}
	var out []string
	found, inside := false, false
	for _, line := range lines {
		if at := strings.Index(line, a.End); inside && at >= 0 {
			out = append(out, content+line[at:])
			inside = false
		} else if !inside {
			out = append(out, line)
			inside = strings.Contains(line, a.Start)
			found = found || inside
		}
	}
	if inside {
		return nil, errors.New("marker_start is there, and no marker_end after it")
	} else if found {
		return out, nil
	}
	at, err := a.place(lines)
	if err != nil {
		return nil, err
	}
	return slices.Insert(lines, at, a.Start+"\n"+content+a.End+"\n"), nil
}

// place returns the line before which a missing block goes.
func (a BlockArgs) place(lines []string) (int, error) {
	ways := slices.DeleteFunc([]bool{a.Append, a.Prepend, a.Before != "", a.After != ""}, func(set bool) bool { return !set })
	switch {
	case len(ways) != 1:
		return 0, errors.New("the markers are not there; to add them set one of append_if_not_found, prepend_if_not_found, " +
			"insert_before_match and insert_after_match")
	case a.Append:
		return len(lines), nil
	case a.Prepend:
		return 0, nil
	}
	matches, err := matchingLines(lines, a.Before+a.After)
	if err != nil || len(matches) == 0 {
		return 0, errors.Join(err, errors.New("the markers are not there, nor is the line to put them by"))
	}
	if a.After != "" {
		return matches[0] + 1, nil
	}
	return matches[0], nil
}

func fileBlockreplace(ctx context.Context, env *runtime.Env, a struct {
	filePathArgs
	BlockArgs
	DryRun bool `arg:"dry_run" doc:"Change nothing."`
}) (any, error) {
	edited, err := EditFile(ctx, env, a.Edit(string(a.Path)), a.DryRun)
	return editResult(edited, a.ShowChanges), err
}
