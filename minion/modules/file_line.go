package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// LineArgs are the arguments of file.line after the path.
type LineArgs struct {
	Content     fn.Text `arg:"content" doc:"The line."`
	Match       string  `arg:"match" doc:"Text or regular expression of the line to replace or delete. The default is content."`
	Mode        string  `arg:"mode,required" doc:"ensure, insert, replace or delete."`
	Location    string  `arg:"location" doc:"start or end, for insert."`
	Before      string  `arg:"before" doc:"Text or regular expression of the one line that is to follow."`
	After       string  `arg:"after" doc:"Text or regular expression of the one line that it is to follow."`
	ShowChanges bool    `arg:"show_changes" default:"True" doc:"Report a diff."`
	Backup      bool    `arg:"backup" doc:"Keep the old file, with the time as a suffix."`
	Quiet       bool    `arg:"quiet" doc:"Do nothing if there is no such file."`
	Indent      bool    `arg:"indent" default:"True" doc:"Indent it like the line next to it."`
}

// Edit returns the edit of a file.
func (a LineArgs) Edit(path string) FileEdit {
	edit := FileEdit{Path: path, Change: byLines(a.change), Marks: value.Marks(a.Content.V)}
	if a.Backup {
		edit.Backup = time.Now().Format(".2006-01-02-15-04-05")
	}
	return edit
}

// matchingLines returns the lines that have a text, or that it matches as a regular expression.
func matchingLines(lines []string, pattern string) (matches []int, err error) {
	re, invalid := pyre.Compile(pattern, pyre.DotAll)
	for i, line := range lines {
		var m *pyre.Match
		literal := strings.Contains(line, pattern)
		if !literal && invalid == nil {
			if m, err = re.Search(chompLine(line) + "\n"); err != nil {
				return nil, err
			}
		}
		if literal || m != nil {
			matches = append(matches, i)
		}
	}
	return matches, nil
}

func (a LineArgs) change(lines []string) ([]string, error) {
	mode := strings.ToLower(a.Mode)
	if a.Content.V == nil && (mode != "delete" || a.Match == "") {
		return nil, errors.New("content is missing")
	}
	if mode == "insert" || mode == "ensure" {
		return a.insert(lines, mode == "ensure")
	} else if mode != "delete" && mode != "replace" {
		return nil, fmt.Errorf("mode is %q, want ensure, insert, replace or delete", a.Mode)
	}
	pattern := cmp.Or(a.Match, chompLine(a.Content.String()))
	if pattern == "" {
		return lines, nil
	}
	matches, err := matchingLines(lines, pattern)
	if len(matches) == 0 {
		return lines, err
	}
	first := matches[0]
	if mode == "replace" {
		lines[first] = a.like(lines[first]) + lineEnd(lines[first])
		return lines, nil
	}
	for _, i := range matches {
		lines[i] = ""
	}
	return lines, nil
}

// like returns the content, without a line end, indented as a neighbour is.
func (a LineArgs) like(neighbour string) string {
	content := chompLine(a.Content.String())
	if !a.Indent {
		return content
	}
	return lineIndent(neighbour) + strings.TrimLeft(content, " \t")
}

func (a LineArgs) insert(lines []string, ensure bool) ([]string, error) {
	content := strings.Split(chompLine(a.Content.String()), "\n")
	isAt := func(i int) bool {
		return i >= 0 && i+len(content) <= len(lines) && slices.EqualFunc(lines[i:i+len(content)], content, func(x, y string) bool {
			return strings.TrimSpace(x) == strings.TrimSpace(y)
		})
	}
	// put adds the content at a line, unless it is already at another.
	put := func(at, neighbour, unlessAt int) ([]string, error) {
		if isAt(unlessAt) {
			return lines, nil
		} else if neighbour < 0 {
			return slices.Insert(lines, at, strings.Join(content, "\n")+"\n"), nil
		}
		return slices.Insert(lines, at, a.like(lines[neighbour])+"\n"), nil
	}
	before, beforeErr := soleLine(lines, "before", a.Before, isAt)
	after, afterErr := soleLine(lines, "after", a.After, isAt)
	switch {
	case !ensure && a.Location == "start":
		return put(0, -1, 0)
	case !ensure && a.Location == "end":
		return put(len(lines), len(lines)-1, len(lines)-len(content))
	case beforeErr != nil || afterErr != nil:
		return nil, cmp.Or(beforeErr, afterErr)
	case before < 0 && after < 0:
		return nil, errors.New("give before or after, or for insert a location of start or end")
	case before < 0:
		return put(after+1, after, after+1)
	case after < 0 && ensure:
		return put(before, max(before-1, 0), before-len(content))
	case after < 0 || !ensure:
		return put(before, before, before-len(content))
	case before == after+1 || isAt(after+1):
		return put(before, after, after+1)
	case before == after+2:
		lines[after+1] = a.like(lines[after]) + "\n"
		return lines, nil
	}
	for i := after + 1; i < before; i++ {
		if isAt(i) {
			return lines, nil
		}
	}
	return nil, errors.New("before does not follow after with at most one line between them")
}

// soleLine returns the one line that a pattern matches, or -1 for no pattern. The managed line itself does not count.
func soleLine(lines []string, name, pattern string, managed func(int) bool) (int, error) {
	if pattern == "" {
		return -1, nil
	}
	matches, err := matchingLines(lines, pattern)
	if len(matches) > 1 {
		matches = slices.DeleteFunc(matches, managed)
	}
	if len(matches) != 1 {
		return 0, cmp.Or(err, fmt.Errorf("%s matches %d lines, want 1", name, len(matches)))
	}
	return matches[0], nil
}

func fileLine(ctx context.Context, env *runtime.Env, a struct {
	filePathArgs
	LineArgs
}) (any, error) {
	edited, err := EditFile(ctx, env, a.Edit(string(a.Path)), env.Test)
	if a.Quiet && safefile.Missing(err) {
		return false, nil
	}
	return editResult(edited, a.ShowChanges && edited.Changed), err
}

// CommentArgs are the arguments of file.comment and file.uncomment after the path.
type CommentArgs struct {
	Regex  string       `arg:"regex,required" doc:"Regular expression for the start of the line, without the comment character."`
	Char   string       `arg:"char" default:"#" doc:"What begins a comment."`
	Backup BackupSuffix `arg:"backup" default:".bak" doc:"Suffix of a copy of the old file, or False."`
}

// ErrNoSuchLine means that there is no line to comment or uncomment, nor one with which that was done.
var ErrNoSuchLine = errors.New("the pattern matches no line")

// Edit returns the edit that comments lines out, or back in.
func (a CommentArgs) Edit(path string, comment bool) FileEdit {
	return FileEdit{Path: path, Backup: string(a.Backup), Change: byLines(func(lines []string) ([]string, error) {
		re, err := pyre.Compile(a.Regex, 0)
		if err != nil || a.Char == "" {
			return nil, cmp.Or(err, errors.New("char is empty"))
		}
		missing := ErrNoSuchLine
		for i, line := range lines {
			indent := lineIndent(line)
			bare, commented := strings.CutPrefix(line[len(indent):], a.Char)
			for commented && strings.HasPrefix(bare, a.Char) {
				bare = bare[len(a.Char):]
			}
			candidates := []string{indent + bare}
			if commented || !comment {
				candidates = append(candidates, strings.TrimLeft(bare, " \t"))
			}
			for _, candidate := range candidates {
				if m, err := re.Match(chompLine(candidate)); err != nil {
					return nil, err
				} else if m == nil {
					continue
				}
				missing = nil
				if comment && !commented {
					lines[i] = a.Char + line
				} else if !comment && commented {
					lines[i] = indent + bare
				}
			}
		}
		return lines, missing
	})}
}

type fileCommentArgs struct {
	filePathArgs
	CommentArgs
}

func fileCommenting(comment bool) func(context.Context, *runtime.Env, fileCommentArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, a fileCommentArgs) (any, error) {
		edited, err := EditFile(ctx, env, a.Edit(string(a.Path), comment), false)
		if errors.Is(err, ErrNoSuchLine) {
			return false, nil
		}
		return editResult(edited, edited.Changed), err
	}
}
