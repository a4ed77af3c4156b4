package runtime

import (
	"cmp"
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
)

// Templating says how a file is rendered. It may be embedded in an argument struct.
type Templating struct {
	Template string      `arg:"template" doc:"Template engine, such as jinja."`
	Context  *value.Dict `arg:"context" doc:"Variables for the template."`
	Defaults *value.Dict `arg:"defaults" doc:"Variables that context may override."`
}

// Renders reports whether an engine is named.
func (t Templating) Renders() bool {
	return t.Template != "" && t.Template != "False" && t.Template != "None"
}

// RenderTemplate renders a text if an engine is named. It adds the context to the file's variables.
func (e *Env) RenderTemplate(ctx context.Context, file render.File, t Templating) (any, error) {
	if !t.Renders() {
		return file.Text, nil
	}
	file.Env = cmp.Or(file.Env, e.Saltenv)
	if file.Vars == nil {
		file.Vars = map[string]any{}
	}
	file.Vars["opts"] = jinja.Lazy(func() any {
		opts := e.Config.Opts.DeepCopy()
		opts.Set("test", e.Test)
		return opts
	})
	merged := t.Defaults.DeepCopy()
	value.Merge(merged, t.Context, false)
	for name, v := range merged.All() {
		file.Vars[value.Str(name)] = v
	}
	text, err := e.Renderer(ctx).Pipe(ctx, file, t.Template)
	if _, ok := value.String(text); err == nil && !ok {
		err = fmt.Errorf("the template engine %s gave a %s, want text", t.Template, value.TypeName(text))
	}
	return text, err
}

// Renderer returns a renderer whose templates see this environment.
func (e *Env) Renderer(ctx context.Context) *render.Renderer {
	return &render.Renderer{
		Files: e.Files, Functions: e, Default: e.Config.Renderer, Stages: map[string]render.Stage{"gpg": e.GPG.Stage, "py": e.pythonStage},
		Custom: e.customStage,
		// On the master, a minion's grains may choose what a template imports.
		LocalImports: e.Held != nil && e.Config.Opts.Str("__role") != "master",
		Vars: map[string]any{"grains": jinja.Lazy(func() any { return e.Grains.Get() }), "opts": e.Config.Opts,
			"pillar": jinja.Lazy(func() any { return e.Pillar(ctx) }),
		},
	}
}
