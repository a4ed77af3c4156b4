package states

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

// A second file.replace or file.line may change a file again, so those two are not repeatable.
func fileEditStates() []*Func {
	return []*Func{
		New("file.append", "Add text to the end of a file, unless it is there.", fileAppend, fn.Repeatable),
		New("file.prepend", "Add text to the start of a file, unless it is there.", filePrepend, fn.Repeatable),
		New("file.replace", "Replace what a regular expression matches in a file.", fileReplace),
		New("file.blockreplace", "Manage the lines between two markers.", fileBlockreplace, fn.Repeatable),
		New("file.line", "Insert, replace or delete a line.", fileLine),
		New("file.comment", "Comment out the lines that a regular expression matches.", fileCommenting(true), fn.Repeatable),
		New("file.uncomment", "Uncomment the lines that a regular expression matches.", fileCommenting(false), fn.Repeatable),
		New("file.keyvalue", "Set keys in a file of key=value lines.", fileKeyvalue, fn.Repeatable),
	}
}

// editPlan is a state that edits a file.
type editPlan struct {
	modules.FileEdit
	// changes describes the edit that was last worked out. If it is nil, they are the diff.
	changes                          func() *value.Dict
	hideDiff, mayBeMissing, makedirs bool
}

func (p editPlan) plan(ctx context.Context, env *Env) (Plan, error) {
	if _, err := os.Stat(p.Path); safefile.Missing(err) && !p.Create {
		if p.mayBeMissing {
			return Unchanged(p.Path + " is not there."), nil
		}
		return awaitPath(env, p.Path)
	}
	report := func(edited modules.Edited, verb string) Report {
		r := Report{Comment: p.Path + verb}
		switch {
		case !edited.Changed:
			r.Comment = p.Path + " is as it should be."
		case p.changes != nil:
			r.Changes = p.changes()
		case edited.Diff == "":
			r.Changes = value.NewDict("new", p.Path)
		case p.hideDiff:
			r.Changes = value.NewDict("diff", true)
		default:
			r.Changes = value.NewDict("diff", edited.Diff)
		}
		return r
	}
	edited, err := modules.EditFile(ctx, env.Env, p.FileEdit, true)
	plan := Plan{Report: report(edited, " is to be edited.")}
	if edited.Changed {
		// The edit is worked out again, so that what others have written since is kept.
		plan.Apply = func(ctx context.Context) (Report, error) {
			if err := ensureParent(p.Path, p.makedirs, safefile.Attrs{}); err != nil {
				return Report{}, err
			}
			edited, err := modules.EditFile(ctx, env.Env, p.FileEdit, false)
			return report(edited, " was edited."), err
		}
	}
	return plan, err
}

func fileReplace(ctx context.Context, env *Env, a struct {
	fileNameArg
	modules.ReplaceArgs
}) (Plan, error) {
	return editPlan{FileEdit: a.Edit(a.path()), hideDiff: !a.ShowChanges, mayBeMissing: a.IgnoreIfMissing}.plan(ctx, env)
}

func fileLine(ctx context.Context, env *Env, a struct {
	fileNameArg
	modules.LineArgs
	fileOwnerArgs
	Create   bool          `arg:"create" doc:"Make the file if it is missing."`
	FileMode safefile.Mode `arg:"file_mode" doc:"Octal mode of the file."`
}) (Plan, error) {
	attrs, err := a.attrs(env, a.FileMode)
	if err != nil {
		return Plan{}, err
	}
	edit := a.Edit(a.path())
	edit.Create, edit.Attrs = a.Create, attrs
	plan, err := editPlan{FileEdit: edit, hideDiff: !a.ShowChanges, mayBeMissing: a.Quiet}.plan(ctx, env)
	if err != nil || plan.Apply != nil || attrs == (safefile.Attrs{}) {
		return plan, err
	}
	whole := wholeFileArgs{fileOwnerArgs: a.fileOwnerArgs, Mode: keepableMode{Mode: a.FileMode}, FollowSymlinks: true}
	return whole.plan(ctx, env, a.path(), func(*wantedFile, os.FileInfo) error { return nil })
}

type fileCommentArgs struct {
	fileNameArg
	modules.CommentArgs
	IgnoreMissing bool `arg:"ignore_missing" doc:"Succeed if the pattern matches no line."`
}

func fileCommenting(comment bool) func(context.Context, *Env, fileCommentArgs) (Plan, error) {
	return func(ctx context.Context, env *Env, a fileCommentArgs) (Plan, error) {
		plan, err := editPlan{FileEdit: a.Edit(a.path(), comment)}.plan(ctx, env)
		if a.IgnoreMissing && errors.Is(err, modules.ErrNoSuchLine) {
			return Unchanged("The pattern matches no line of " + a.path() + "."), nil
		}
		return plan, err
	}
}

// textSourceArgs name files whose text goes into another.
type textSourceArgs struct {
	Source     any         `arg:"source" doc:"URL or path of a file that has the text."`
	Hash       any         `arg:"source_hash" doc:"Its digest, or the URL of a file of digests."`
	Sources    []any       `arg:"sources" doc:"Several such files, all of which are taken."`
	Hashes     []any       `arg:"source_hashes" doc:"Their digests."`
	SkipVerify bool        `arg:"skip_verify" doc:"Allow a download without a digest."`
	Template   any         `arg:"template" default:"jinja" doc:"Template engine for those files, or None."`
	Context    *value.Dict `arg:"context" doc:"Variables for the template."`
	Defaults   *value.Dict `arg:"defaults" doc:"Variables that context may override."`
}

func (a textSourceArgs) texts(ctx context.Context, env *Env, name string) (texts []any, err error) {
	if a.Source != nil && a.Sources != nil {
		return nil, errors.New("give only one of source and sources")
	} else if a.Source != nil {
		a.Sources, a.Hashes = []any{a.Source}, []any{a.Hash}
	}
	for i, source := range a.Sources {
		request := modules.FetchRequest{Source: source, Name: name, SkipVerify: a.SkipVerify}
		if i < len(a.Hashes) {
			request.Hash = a.Hashes[i]
		}
		text, err := modules.FetchText(ctx, env.Env, request, runtime.Templating{Template: value.Str(a.Template), Context: a.Context, Defaults: a.Defaults})
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func fileBlockreplace(ctx context.Context, env *Env, a struct {
	fileNameArg
	modules.BlockArgs
	textSourceArgs
}) (Plan, error) {
	texts, err := a.texts(ctx, env, a.path())
	if err != nil {
		return Plan{}, err
	}
	more, err := accumulated(ctx, env, a.path())
	if err != nil {
		return Plan{}, err
	}
	var block value.Builder
	if a.Content.V != nil {
		block.Write(a.Content.V)
	}
	for _, lines := range more.All() {
		for _, line := range listOrOne(lines) {
			if block.Len() > 0 {
				block.WriteString("\n") // as in Salt, also after text that ends with a line break
			}
			block.Write(value.Concat(line))
		}
	}
	a.Content.V = value.Concat(block.Value(), value.Concat(texts...))
	return editPlan{FileEdit: a.Edit(a.path()), hideDiff: !a.ShowChanges}.plan(ctx, env)
}

type fileAddArgs struct {
	fileNameArg
	Text     spelled `arg:"text" doc:"The text, or a list of texts that are each looked for."`
	Makedirs bool    `arg:"makedirs" doc:"Make missing folders above it."`
	textSourceArgs
}

// plan is the plan that adds the chunks of text, each ended by a line break, with the given function.
func (a fileAddArgs) plan(ctx context.Context, env *Env, add func(text string, chunks []string) string) (Plan, error) {
	texts, err := a.texts(ctx, env, a.path())
	if err != nil {
		return Plan{}, err
	}
	if len(texts) == 0 && a.Text.v != nil {
		texts = listOrOne(a.Text.v)
	}
	var chunks []string
	for _, text := range texts {
		chunks = append(chunks, value.Str(joinContents([]any{text}, true)))
	}
	return editPlan{makedirs: a.Makedirs, FileEdit: modules.FileEdit{
		Path: a.path(), Create: true, Marks: value.Marks(value.Tuple(texts)),
		Change: func(text string) (string, error) { return add(text, chunks), nil },
	}}.plan(ctx, env)
}

// hasLines reports whether a text has a chunk as whole lines, whatever white space is between its words.
func hasLines(text, chunk string) bool {
	words, at := strings.Fields(chunk), 0
	for line := range strings.Lines(text) {
		rest, matches := text[at:], strings.TrimSpace(line) != ""
		at += len(line)
		for i := 0; matches && i < len(words); i++ {
			rest, matches = strings.CutPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), words[i])
		}
		rest = strings.TrimLeft(rest, " \t\r")
		if matches && (rest == "" || rest[0] == '\n') {
			return true
		}
	}
	return len(words) == 0
}

func missingChunks(text string, chunks []string, has func(text, chunk string) bool) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(chunks), func(chunk string) bool { return has(text, chunk) }), "")
}

func fileAppend(ctx context.Context, env *Env, a struct {
	fileAddArgs
	IgnoreWhitespace bool `arg:"ignore_whitespace" default:"True" doc:"Take text that differs only in white space as being there."`
}) (Plan, error) {
	has := hasLines
	if !a.IgnoreWhitespace {
		has = func(text, chunk string) bool { return strings.Contains(text, strings.TrimSuffix(chunk, "\n")) }
	}
	return a.plan(ctx, env, func(text string, chunks []string) string {
		return modules.AppendText(text, missingChunks(text, chunks, has))
	})
}

func filePrepend(ctx context.Context, env *Env, a struct {
	fileAddArgs
	Header bool `arg:"header" doc:"The text counts as being there only at the very start."`
}) (Plan, error) {
	return a.plan(ctx, env, func(text string, chunks []string) string {
		if !a.Header {
			return missingChunks(text, chunks, hasLines) + text
		}
		if header := strings.Join(chunks, ""); !strings.HasPrefix(text+"\n", header) {
			return header + text
		}
		return text
	})
}

type fileKeyvalueArgs struct {
	fileNameArg
	Key       string      `arg:"key" doc:"The key."`
	Value     fn.Text     `arg:"value" doc:"Its value."`
	Pairs     *value.Dict `arg:"key_values" doc:"Several keys and values."`
	Separator string      `arg:"separator" default:"=" doc:"What stands between a key and its value."`
	modules.NotFoundArgs
	SearchOnly      bool   `arg:"search_only" doc:"Change nothing."`
	ShowChanges     bool   `arg:"show_changes" default:"True" doc:"Report a diff."`
	IgnoreIfMissing bool   `arg:"ignore_if_missing" doc:"Do nothing if there is no such file."`
	Count           int    `arg:"count" default:"1" doc:"How many lines each key is to have. Further ones are removed. -1 keeps all."`
	Uncomment       string `arg:"uncomment" doc:"Characters before a key that is commented out and may be brought back."`
	KeyIgnoreCase   bool   `arg:"key_ignore_case" doc:"Compare keys in any case."`
	ValueIgnoreCase bool   `arg:"value_ignore_case" doc:"Compare values in any case."`
}

func fileKeyvalue(ctx context.Context, env *Env, a fileKeyvalueArgs) (Plan, error) {
	if (a.Pairs.Len() > 0) == (a.Key != "") || (a.Key != "") != (a.Value.V != nil) || a.Separator == "" {
		return Plan{}, errors.New("give either key and value or key_values, and a separator that is not empty")
	} else if a.Key != "" {
		a.Pairs = value.NewDict(a.Key, a.Value.V)
	}
	edit := modules.FileEdit{Path: a.path(), Change: a.change, Marks: value.Marks(a.Pairs)}
	plan, err := editPlan{FileEdit: edit, hideDiff: !a.ShowChanges, mayBeMissing: a.IgnoreIfMissing}.plan(ctx, env)
	if a.SearchOnly && plan.Changes != nil {
		return Unchanged(a.path() + " differs, and search_only is set."), err
	}
	return plan, err
}

func (a fileKeyvalueArgs) change(text string) (string, error) {
	var lacking strings.Builder
	for _, pair := range a.Pairs.Entries() {
		key, wanted := value.Str(pair.Key), modules.SpelledValue(pair)
		if strings.ContainsAny(key+wanted, "\r\n") {
			return "", fmt.Errorf("the key %s or its value has a line break", value.Show(pair.Key))
		}
		var seen int
		text, seen = a.set(text, key, wanted)
		if a.Count < 0 && seen == 0 || seen < a.Count {
			lacking.WriteString(strings.Repeat(key+a.Separator+wanted+"\n", min(max(a.Count-seen, 1), 1000)))
		}
	}
	return a.Add(text, lacking.String())
}

// set gives the lines of one key their value, and returns how many there are.
func (a fileKeyvalueArgs) set(text, key, wanted string) (string, int) {
	same := func(x, y string, anyCase bool) bool {
		x = strings.TrimSpace(x)
		y = strings.TrimSpace(y)
		return x == y || anyCase && strings.EqualFold(x, y)
	}
	var out strings.Builder
	seen := 0
	for line := range strings.Lines(text) {
		bare := strings.TrimLeft(line, a.Uncomment)
		commented := strings.TrimSpace(line[:len(line)-len(bare)]) != ""
		name, has, isPair := strings.Cut(strings.TrimLeft(bare, " \t"), a.Separator)
		if strings.TrimSpace(a.Separator) == "" && !isPair {
			name, has, isPair = strings.Cut(strings.TrimLeft(bare, " \t"), "\t")
		}
		switch enough := seen == a.Count; {
		case !isPair || !same(name, key, a.KeyIgnoreCase) || commented && (enough || a.Count < 0 && seen > 0):
		case enough:
			continue
		default:
			seen++
			if commented || !same(has, wanted, a.ValueIgnoreCase) {
				asInFile := strings.Replace(key, strings.TrimSpace(key), strings.TrimSpace(name), 1)
				line = asInFile + a.Separator + wanted + line[len(strings.TrimRight(line, "\r\n")):]
			}
		}
		out.WriteString(line)
	}
	return out.String(), seen
}
