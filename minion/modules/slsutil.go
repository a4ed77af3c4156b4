package modules

import (
	"context"
	"errors"
	"os"

	"github.com/natronhq/natron/internal/fileserver"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/render"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/value"
)

var slsutilFunctions = []*Func{
	fn.New("slsutil.renderer", "Render a file or a text, and return the result.", slsutilRenderer),
}

type rendererArgs struct {
	Path    string      `arg:"path" doc:"A salt:// URL or a path on this machine."`
	String  fn.Text     `arg:"string" doc:"Text to render in place of a file."`
	Default string      `arg:"default_renderer" default:"jinja|yaml" doc:"Renderers, unless the first line names some."`
	Saltenv string      `arg:"saltenv,keyword" default:"base" doc:"Environment of the file and its imports."`
	Vars    *value.Dict `arg:"**" doc:"Variables for the template."`
}

func slsutilRenderer(ctx context.Context, env *Env, a rendererArgs) (any, error) {
	renderer := env.Renderer(ctx)
	renderer.Default = a.Default
	file := render.File{Name: "the string", Env: a.Saltenv, Text: a.String.V}
	var err error
	if path, saltenv, ok := fileserver.ParseURL(a.Path, a.Saltenv); ok {
		file, err = renderer.Load(ctx, saltenv, path)
	} else if a.Path != "" {
		var data []byte
		data, err = os.ReadFile(a.Path)
		file.Name, file.Text = a.Path, source.Decode(data)
	} else if a.String.V == nil {
		err = errors.New("give a path or a string")
	}
	if err != nil {
		return nil, err
	}
	file.Vars = map[string]any{}
	for name, v := range a.Vars.All() {
		file.Vars[value.Str(name)] = value.Copy(v)
	}
	return renderer.Render(ctx, file)
}
