package states

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

type filePatchArgs struct {
	fileNameArg
	fileSourceArgs
	runtime.Templating
	Options fn.Text    `arg:"options" doc:"Further options of patch, but for -N, -r and -o. Event text is refused."`
	Strip   *int       `arg:"strip" doc:"How many leading parts to take from the paths in the patch."`
	_       fn.Lacks   `arg:"reject_file"`
	_       fn.Ignores `arg:"hash,dry_run_first"`
}

// argv returns the command that applies a patch from its standard input, asks nothing, and leaves no other file.
func (a filePatchArgs) argv(folder bool) ([]string, error) {
	if value.Marks(a.Options.V)&value.Event != 0 {
		return nil, errors.New("an event cannot choose the options of patch")
	}
	options, err := shellquote.Split(a.Options.String())
	if err != nil {
		return nil, fmt.Errorf("options: %w", err)
	}
	for _, option := range options {
		if slices.ContainsFunc([]string{"-N", "--forward", "-r", "--reject-file", "-o", "--output"}, func(own string) bool { return strings.HasPrefix(option, own) }) {
			return nil, errors.New("options cannot have -N, -r or -o")
		}
	}
	argv := append([]string{"patch", "--batch", "--forward", "--no-backup-if-mismatch", "--reject-file=-"}, options...)
	if a.Strip != nil {
		argv = append(argv, "--strip="+strconv.Itoa(*a.Strip))
	}
	if folder {
		argv = append(argv, "--directory")
	}
	return append(argv, a.path()), nil
}

// text returns the patch. A line break from an event would let that event write hunks of its own.
func (a filePatchArgs) text(ctx context.Context, env *Env) (text any, err error) {
	f, err := modules.Fetch(ctx, env.Env, a.request(a.path()))
	if err != nil {
		return nil, err
	}
	defer a.release(f)
	if !a.Renders() {
		err = f.Read(func(r *io.SectionReader) error {
			data, err := io.ReadAll(r)
			text = string(data)
			return err
		})
		return text, err
	}
	text, err = modules.RenderFetched(ctx, env.Env, f, a.Templating, map[string]any{"name": a.path()})
	if marked, ok := text.(*value.Text); ok {
		for part, span := range marked.Parts() {
			if span.Mark&value.Event != 0 && strings.Contains(part, "\n") {
				return nil, errors.New("event text in a patch cannot have a line break")
			}
		}
	}
	return text, err
}

func filePatch(ctx context.Context, env *Env, a filePatchArgs) (Plan, error) {
	if !value.Truth(a.Source) {
		return Plan{}, errors.New("give the patch as source")
	}
	info, err := os.Stat(a.path())
	if safefile.Missing(err) {
		return awaitPath(env, a.path())
	} else if err != nil {
		return Plan{}, err
	}
	argv, err := a.argv(info.IsDir())
	if err != nil {
		return Plan{}, err
	}
	text, err := a.text(ctx, env)
	if err != nil {
		return Plan{}, err
	}
	// What patch prints may quote the patch.
	marks := value.Marks(value.Tuple{text, a.Options.V}) &^ value.Quoted
	run := func(ctx context.Context, flags ...string) (Report, error) {
		out, err := env.Exec(ctx, runtime.Process{Argv: slices.Insert(slices.Clone(argv), 1, flags...), Stdin: value.Str(text)})
		stdout, stderr := value.Marked(strings.TrimSpace(out.Stdout), marks), value.Marked(strings.TrimSpace(out.Stderr), marks)
		if out.Code != 0 {
			return Report{Failed: true, Comment: value.Concat("The patch does not fit ", a.path(), ":\n", stdout, "\n", stderr)}, err
		}
		return Report{Changes: value.NewDict("pid", out.PID, "retcode", out.Code, "stdout", stdout, "stderr", stderr)}, err
	}
	trial, err := run(ctx, "--dry-run")
	if err != nil {
		return Plan{}, err
	}
	if trial.Failed {
		if back, err := run(ctx, "--dry-run", "--reverse", "--force"); err != nil || !back.Failed {
			return Unchanged(a.path() + " has the patch already."), err
		}
		return Plan{Report: trial}, nil
	}
	trial.Comment = a.path() + " is to be patched."
	return Plan{Report: trial, Apply: func(ctx context.Context) (Report, error) {
		report, err := run(ctx)
		if !report.Failed {
			report.Comment = a.path() + " was patched."
		}
		return report, err
	}}, nil
}
