package runtime

import (
	"cmp"
	"context"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
)

// forRenderer returns the environment as a renderer's templates see it.
func (e *Env) forRenderer(r *render.Renderer, file render.File) *Env {
	env := *e
	env.Saltenv = cmp.Or(file.Env, e.Saltenv)
	if opts, ok := r.Vars["opts"].(*value.Dict); ok && opts != e.Config.Opts {
		env.opts = opts
	}
	return &env
}

// fileVariables returns those of a file's variables that are data.
func fileVariables(file render.File) *value.Dict {
	variables := map[string]any{}
	for name, v := range file.Vars {
		if lazy, ok := v.(jinja.Lazy); ok {
			v = lazy()
		}
		v = value.From(v)
		if value.Storable(v) == nil {
			variables[name] = v
		}
	}
	return value.From(variables).(*value.Dict)
}

// pythonStage is the renderer py.
func (e *Env) pythonStage(ctx context.Context, r *render.Renderer, file render.File, input any) (any, error) {
	switch _, isText := value.String(input); {
	case !isText:
		return nil, source.Errorf(file.Name, 1, "the renderer py needs text, and was given a %s", value.TypeName(input))
	case value.Marks(input)&value.Event != 0:
		return nil, source.Errorf(file.Name, 1, "event text would be run as Python; read it from data or pillar inside run()")
	}
	result, err := e.Python.Render(ctx, e.forRenderer(r, file).PythonScope(), file.Name, input, fileVariables(file))
	if place, _ := source.Place(err); err != nil && place != file.Name {
		err = &source.Error{File: file.Name, Err: err}
	}
	return result, err
}

// customStage returns the renderer of a name that _renderers has, or else Salt if it is not built in, or nil.
func (e *Env) customStage(ctx context.Context, name, argline string, builtin bool) (render.Stage, error) {
	if !e.Python.Any("renderers") && (builtin || !e.Python.SaltClaims("renderers", name)) {
		return nil, nil
	} else if builtin && e.Python.Override(ctx, e.PythonScope(), "renderers", name+".render") == nil {
		return nil, nil
	}
	f, err := e.Python.Find(ctx, e.PythonScope(), "renderers", name+".render")
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, r *render.Renderer, file render.File, input any) (any, error) {
		if _, isText := value.String(input); isText && f.FromSalt() && value.Marks(input)&value.Event != 0 {
			return nil, source.Errorf(file.Name, 1,
				"Salt's renderer %s would read event text as code or structure; let the file read it from data or pillar by itself", name)
		}
		env, variables := e.forRenderer(r, file), fileVariables(file)
		args := fn.Args{Positional: []any{input, env.Saltenv, variables.Str("sls")}}
		variables.Delete("sls")
		if f.Takes("**") {
			variables.Delete("saltenv")
			args.Keywords = variables
		}
		if f.Takes("argline") || f.Takes("**") {
			args = args.With("argline", argline)
		}
		result, err := fn.Tolerate(f.Call(ctx, env.PythonScope(), args))
		if err != nil {
			return nil, &source.Error{File: file.Name, Err: err}
		}
		if slices.Contains(decryptingRenderers, name) {
			return markDecrypted(input, result), nil
		}
		return result, nil
	}, nil
}

// decryptingRenderers replace strings by the secrets that they stand for, and leave the rest as it is.
var decryptingRenderers = []string{"aws_kms", "gpg", "nacl", "pass"}

// markDecrypted marks as secret what such a renderer has changed. As with the built-in gpg, event text stays as it
// came, so that a sender cannot choose the secret.
func markDecrypted(before, after any) any {
	switch now := after.(type) {
	case *value.Dict:
		if old, ok := before.(*value.Dict); ok {
			for _, e := range now.Entries() {
				e.Value = markDecrypted(old.Get(e.Key), e.Value)
				now.Put(e)
			}
			return now
		}
	case *value.List:
		if old, ok := value.Items(before); ok && len(old) == len(now.Items) {
			for i, item := range now.Items {
				now.Items[i] = markDecrypted(old[i], item)
			}
			return now
		}
	}
	if value.Equal(before, after) || value.Marks(before)&value.Event != 0 {
		return before
	}
	return value.MarkAll(after, value.Secret)
}
