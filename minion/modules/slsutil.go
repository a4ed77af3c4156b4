package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/minion/runtime"
)

func slsutilFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("slsutil.renderer", "Render a file or a text, and return the result.", slsutilRenderer),
		fn.New("slsutil.serialize", "Write a value as YAML, JSON, TOML or INI.", slsutilSerialize, fn.ReadOnly, fn.Pure),
		fn.New("slsutil.deserialize", "Read YAML, JSON, TOML or INI.", slsutilDeserialize, fn.ReadOnly, fn.Pure),
		fn.New("slsutil.boolstr", "Return one of two words, by the truth of a value.", slsutilBoolstr, fn.ReadOnly, fn.Pure),
		fn.New("slsutil.banner", "Return a boxed comment for the top of a managed file.", slsutilBanner, fn.ReadOnly, fn.Pure),
		fn.New("slsutil.file_exists", "Report whether the state tree has a file.", treeHas(true, false), fn.ReadOnly),
		fn.New("slsutil.dir_exists", "Report whether the state tree has a folder.", treeHas(false, true), fn.ReadOnly),
		fn.New("slsutil.path_exists", "Report whether the state tree has a file or folder.", treeHas(true, true), fn.ReadOnly),
		fn.New("slsutil.findup", "Find a file in a folder of the state tree, or in the nearest one above it.", slsutilFindup, fn.ReadOnly),
	}
}

type rendererArgs struct {
	Path    string      `arg:"path" doc:"A salt:// URL or a path on this machine."`
	String  fn.Text     `arg:"string" doc:"Text to render in place of a file."`
	Default string      `arg:"default_renderer" default:"jinja|yaml" doc:"Renderers, unless the first line names some."`
	Saltenv string      `arg:"saltenv,keyword" default:"base" doc:"Environment of the file and its imports."`
	Vars    *value.Dict `arg:"**" doc:"Variables for the template."`
}

func slsutilRenderer(ctx context.Context, env *runtime.Env, a rendererArgs) (any, error) {
	renderer := env.Renderer(ctx)
	renderer.Default = a.Default
	file := render.File{Name: "the string", Env: a.Saltenv, Text: a.String.V}
	var err error
	if name, saltenv, ok := fileserver.ParseURL(a.Path, a.Saltenv); ok {
		file, err = renderer.Load(ctx, saltenv, name)
	} else if a.Path != "" {
		var data []byte
		data, err = os.ReadFile(a.Path)
		file.Name = a.Path
		file.Text = source.Decode(data)
	} else if a.String.V == nil {
		err = errors.New("give a path or a string")
	}
	if errors.Is(err, fs.ErrNotExist) {
		// Formulas read optional files this way.
		env.Log.Error("slsutil.renderer has nothing to render", "error", err)
		return value.NewDict(), nil
	} else if err != nil {
		return nil, err
	}
	file.Vars = map[string]any{}
	for name, v := range a.Vars.All() {
		file.Vars[value.Str(name)] = value.Copy(v)
	}
	return renderer.Render(ctx, file)
}

type boolstrArgs struct {
	Value any `arg:"value" doc:"What to test."`
	True  any `arg:"true" default:"'true'" doc:"The result if it is true."`
	False any `arg:"false" default:"'false'" doc:"The result if it is not."`
}

func slsutilBoolstr(_ context.Context, _ *runtime.Env, a boolstrArgs) (any, error) {
	if value.Truth(a.Value) {
		return a.True, nil
	}
	return a.False, nil
}

type bannerArgs struct {
	Width      int     `arg:"width" default:"72" doc:"Columns of the box."`
	Comment    string  `arg:"commentchar" default:"#" doc:"What begins and ends each line."`
	Border     string  `arg:"borderchar" default:"#" doc:"The character of the top and bottom lines."`
	BlockStart *string `arg:"blockstart" doc:"A line before the box."`
	BlockEnd   *string `arg:"blockend" doc:"A line after the box."`
	Title      *string `arg:"title" doc:"The centred heading."`
	Text       *string `arg:"text" doc:"The paragraph under it."`
	Newline    bool    `arg:"newline" default:"False" doc:"End with a line break."`
}

func slsutilBanner(ctx context.Context, _ *runtime.Env, a bannerArgs) (string, error) {
	count := utf8.RuneCountInString
	left, right := strings.TrimRight(a.Comment, " "), strings.TrimSpace(a.Comment)
	room := a.Width - count(left) - count(right) - 2
	if room <= 0 || a.Width > 1000 {
		return "", errors.New("the width must leave room for text, and be at most 1000")
	}
	border := a.Comment + strings.Repeat(fmt.Sprintf("%.1s", a.Border), room+2) + right
	spacer := a.Comment + strings.Repeat(" ", max(0, a.Width-2*count(a.Comment))) + a.Comment
	title := cmp.Or(a.Title, new("MANAGED BY NATRON - DO NOT EDIT"))
	text := cmp.Or(a.Text, new("This file is written from the state tree. The next run may undo changes that are made here."))
	lines := []string{border}
	for _, paragraph := range []*string{title, text} {
		wrapped, err := jinja.Filter(ctx, "wordwrap", strings.ReplaceAll(*paragraph, "\n", " "), int64(room))
		if err != nil {
			return "", err
		}
		lines = append(lines, spacer)
		for line := range strings.Lines(value.Str(wrapped)) {
			line = strings.TrimSuffix(line, "\n")
			if paragraph == title {
				spare := room - count(line)
				line = strings.Repeat(" ", spare/2+spare&room&1) + line
			}
			lines = append(lines, fmt.Sprintf("%s %-*s %s", left, room, line, right))
		}
	}
	lines = append(lines, border)
	if a.BlockStart != nil {
		lines = slices.Insert(lines, 0, *a.BlockStart)
	}
	if a.BlockEnd != nil {
		lines = append(lines, *a.BlockEnd)
	}
	if a.Newline {
		lines = append(lines, "")
	}
	return strings.Join(lines, "\n"), nil
}

type treePathArgs struct {
	Path    string `arg:"path,required" doc:"A path from the root of the state tree."`
	Saltenv string `arg:"saltenv" default:"base" doc:"The environment."`
}

func treeHas(asFile, asFolder bool) func(context.Context, *runtime.Env, treePathArgs) (bool, error) {
	return func(ctx context.Context, env *runtime.Env, a treePathArgs) (bool, error) {
		names, err := env.Files.List(ctx, a.Saltenv, a.Path)
		return slices.ContainsFunc(names, func(name string) bool {
			return asFile && name == a.Path || asFolder && strings.HasPrefix(name, a.Path+"/")
		}), err
	}
}

type findupArgs struct {
	Start   string   `arg:"startpath" doc:"The folder to start in. None is the root."`
	Names   []string `arg:"filenames,required" doc:"The names to look for, in order."`
	Saltenv string   `arg:"saltenv" default:"base" doc:"The environment."`
}

func slsutilFindup(ctx context.Context, env *runtime.Env, a findupArgs) (string, error) {
	exists := func(name string) (bool, error) { return treeHas(true, true)(ctx, env, treePathArgs{name, a.Saltenv}) }
	dir := path.Clean(strings.TrimLeft(a.Start, "/"))
	if found, err := exists(dir); dir != "." && !found {
		return "", cmp.Or(err, fmt.Errorf("%s is not in the state tree", dir))
	}
	for ; ; dir = path.Dir(dir) {
		for _, name := range a.Names {
			if found, err := exists(path.Join(dir, name)); found || err != nil {
				return path.Join(dir, name), err
			}
		}
		if dir == "." {
			return "", fmt.Errorf("%s is not in %q or a folder above it", strings.Join(a.Names, " or "), a.Start)
		}
	}
}
