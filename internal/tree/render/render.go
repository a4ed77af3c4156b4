// Package render turns a file into data through a pipe of renderers, such as "jinja|yaml".
package render

import (
	"cmp"
	"context"
	"strings"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/fileserver"
)

// Renderer holds what the files of one piece of work can see. It is safe for concurrent use.
type Renderer struct {
	// Files is where templates import from.
	Files fileserver.Source
	// Functions is what templates reach as "salt".
	Functions Functions
	// Vars are given to every template. A template gets a copy of each one that it reads. They may be jinja.Lazy.
	Vars map[string]any
	// Default is the pipe of a file whose first line names none.
	Default string
	// Stages are renderers beyond jinja, yaml, json and text.
	Stages map[string]Stage
	// Custom, if set, returns the site's own renderer of a name, or nil. It is told what follows the name in the pipe,
	// and whether there is a built-in one.
	Custom func(ctx context.Context, name, argline string, builtin bool) (Stage, error)
	// KeepTypes is jinja.Env.KeepTypes.
	KeepTypes bool
	// LocalImports lets a template import a file of this machine by its absolute path, if Files has none of that name.
	LocalImports bool
}

// Stage is one renderer. Its input is text if it comes first, and else what the stage before it gave.
type Stage func(ctx context.Context, r *Renderer, file File, input any) (any, error)

// File is something to render.
type File struct {
	// Name is the file's path in its environment, or any other name for messages.
	Name, Env string
	// Text is a string, or a *value.Text whose marked stretches are not read as a template.
	Text any
	// Vars are given to this file alone, which may change them.
	Vars map[string]any
}

// Load reads a file of the state tree.
func (r *Renderer) Load(ctx context.Context, env, name string) (File, error) {
	data, err := r.Files.Read(ctx, env, name)
	return File{Name: name, Env: env, Text: source.Decode(data)}, err
}

// Render runs the pipe that the file's first line names, or the default one.
func (r *Renderer) Render(ctx context.Context, file File) (any, error) {
	pipe := cmp.Or(r.Default, "jinja|yaml")
	text := value.Str(file.Text)
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") &&
		value.Marks(value.Substring(file.Text, 0, len(first))) == 0 {
		// The line break stays, so that lines keep their numbers.
		pipe, file.Text = first[2:], value.Substring(file.Text, len(first), len(text))
	}
	return r.Pipe(ctx, file, pipe)
}

func isCore(name string) bool {
	return name == "jinja" || name == "yaml" || name == "json" || name == "text"
}

func (r *Renderer) stage(ctx context.Context, name, argline string) (Stage, error) {
	if r.Custom != nil {
		if stage, err := r.Custom(ctx, name, argline, isCore(name) || r.Stages[name] != nil); stage != nil || err != nil {
			return stage, err
		}
	}
	return r.Stages[name], nil
}

// Pipe runs the given renderers on a file.
func (r *Renderer) Pipe(ctx context.Context, file File, pipe string) (_ any, err error) {
	defer panics.Recover(&err)
	data := file.Text
	var lines func(int) int
	for name := range strings.SplitSeq(pipe, "|") {
		name, argline, _ := strings.Cut(strings.TrimSpace(name), " ")
		_, isText := value.String(data)
		stage, err := r.stage(ctx, name, argline)
		switch {
		case err != nil:
			err = &source.Error{File: file.Name, Line: 1, Err: err}
		case stage != nil:
			volatile.Note(ctx)
			data, err = stage(ctx, r, file, data)
			lines = nil
		case !isCore(name):
			err = source.Errorf(file.Name, 1, "Natron lacks the renderer %q", name)
		case !isText:
			err = source.Errorf(file.Name, 1, "the renderer %s needs text, and was given a %s", name, value.TypeName(data))
		case name == "jinja":
			var out jinja.Output
			out, err = r.jinja(ctx, file, data)
			data, lines = out.Text, out.Line
		case name == "yaml":
			data, err = yaml.Document{File: file.Name, Text: data, Lines: lines}.Parse()
		case name == "json":
			data, err = yaml.ParseJSON(file.Name, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}
