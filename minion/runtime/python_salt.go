package runtime

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
)

type hostValueArgs struct {
	Value any `arg:"value,required"`
}

type hostRenderArgs struct {
	hostValueArgs
	Templating
}

type hostDumpArgs struct {
	hostValueArgs
	Flow   *bool `arg:"flow"`
	Indent int   `arg:"indent"`
	Width  int   `arg:"width"`
	Sort   bool  `arg:"sort"`
}

type hostStatArgs struct {
	Path    string `arg:"path,required"`
	Saltenv string `arg:"saltenv,required"`
}

// hostStatFile returns the mode, as stat(2) has it, and the size of a file of the tree.
func hostStatFile(ctx context.Context, env *Env, a hostStatArgs) ([]any, error) {
	const regularFile = 0o100000
	info, err := fileserver.Stat(ctx, env.Files, a.Saltenv, a.Path)
	return []any{regularFile | int64(info.Mode.Perm()), info.Size}, err
}

// saltPackageFunctions do for the Python host what Natron already knows how to.
func saltPackageFunctions() fn.Table[*Env] {
	of := func(name string, f func(any) (any, error)) *Func {
		return fn.New(name, "", func(_ context.Context, _ *Env, a hostValueArgs) (any, error) { return f(a.Value) })
	}
	return fn.NewTable([]*Func{
		of("check_command", func(line any) (any, error) {
			if err := value.CheckCommand(line); err != nil {
				return nil, fmt.Errorf("%w, which in Python is shlex.quote", err)
			}
			return nil, nil
		}),
		of("load_yaml", func(text any) (any, error) { return yaml.Parse("the text", text) }),
		of("argument", func(word any) (any, error) {
			if plain, unmarked := word.(string); unmarked {
				return yaml.Argument(plain), nil
			}
			return word, nil
		}),
		of("load_config", func(path any) (any, error) {
			files, err := config.Load(filepath.Split(value.Str(path)))
			if err != nil {
				return nil, err
			}
			return files.Opts, nil
		}),
		fn.New("stat_file", "", hostStatFile, fn.ReadOnly),
		fn.New("events", "", localEvents, fn.ReadOnly),
		fn.New("render", "", func(ctx context.Context, env *Env, a hostRenderArgs) (any, error) {
			return env.RenderTemplate(ctx, render.File{Name: "the template", Text: a.Value}, a.Templating)
		}),
		fn.New("dump_yaml", "", func(_ context.Context, _ *Env, a hostDumpArgs) (any, error) {
			style := yaml.Style{Flow: a.Flow != nil && *a.Flow, FlowLeaves: a.Flow == nil, SortKeys: a.Sort, Indent: a.Indent, Width: a.Width}
			text, err := style.Text(a.Value)
			return value.Concat(text, "\n"), err
		}),
	})
}
