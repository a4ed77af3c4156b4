package reactor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/fileserver"
	"github.com/natronhq/natron/internal/render"
	"github.com/natronhq/natron/internal/sls"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

// Action is one job that a reaction asks for, or why a file or an id gives none.
type Action struct {
	// Source is the entry of the rule's list.
	Source string
	// ID is empty if the whole file failed.
	ID     string
	Origin sls.Origin
	Spec   wire.Spec
	Err    error
}

// fail gives the action an error at its place, unless err is nil.
func (a *Action) fail(err error) {
	if err != nil {
		a.Err = a.Origin.Errorf("%w", err)
	}
}

// Render returns what a reaction asks for. One bad file or id does not cancel the others.
func Render(ctx context.Context, renderer *render.Renderer, reaction *store.Reaction) []Action {
	var actions []Action
	for _, name := range reaction.Files {
		chunks, err := renderFile(ctx, renderer, name, reaction)
		if err != nil {
			actions = append(actions, Action{Source: name, Err: err})
		}
		for _, chunk := range chunks {
			a := Action{Source: name, ID: value.Str(value.Mask(chunk.ID.V)), Origin: chunk.Origin}
			a.Spec, err = specOf(chunk)
			a.fail(err)
			actions = append(actions, a)
		}
	}
	return actions
}

func renderFile(ctx context.Context, renderer *render.Renderer, name string, reaction *store.Reaction) ([]sls.Chunk, error) {
	file, err := load(ctx, renderer, name)
	if err != nil {
		return nil, &source.Error{File: name, Err: err}
	}
	file.Vars = map[string]any{
		"tag":  value.Marked(reaction.Event.Tag, value.Event),
		"data": value.MarkAll(reaction.Event.Data, value.Event),
		"rule": reaction.Rule,
	}
	data, err := renderer.Render(ctx, file)
	if err != nil {
		return nil, err
	}
	declarations, err := sls.Declare(data, sls.Origin{File: file.Name, Env: file.Env})
	if err != nil {
		return nil, err
	}
	return sls.Chunks(declarations)
}

func load(ctx context.Context, renderer *render.Renderer, name string) (render.File, error) {
	if path, env, ok := fileserver.ParseURL(name, "base"); ok {
		return renderer.Load(ctx, env, path)
	}
	if !filepath.IsAbs(name) {
		return render.File{}, fmt.Errorf("want a salt:// URL or an absolute path")
	}
	data, err := os.ReadFile(name)
	return render.File{Name: name, Env: "base", Text: source.Decode(data)}, err
}
