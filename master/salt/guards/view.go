package guards

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
)

// view is what the master knows of the things that a minion's templates see.
type view struct {
	files                   fileserver.Source
	options, grains, pillar *value.Dict
	// unknown is the first thing that a template has used and only the minion has. A template may ask for such a thing
	// without failing, as in "'a.b' in salt".
	unknown error
}

// withoutMarks returns the view that Salt's minion has.
func (v view) withoutMarks() view {
	const all = value.Event | value.Secret | value.Quoted
	v.grains, _ = value.Unmark(v.grains, all).(*value.Dict)
	v.pillar, _ = value.Unmark(v.pillar, all).(*value.Dict)
	return v
}

func (v *view) lacks(what string) error {
	v.unknown = cmp.Or(v.unknown, fmt.Errorf("a template uses %s, which the master cannot evaluate for the minion", what))
	return v.unknown
}

// renderer returns one that has no effects, and no renderers but jinja, yaml, json and text.
func (v *view) renderer() *render.Renderer {
	inner := render.Renderer{
		Files: checkedFiles{v.files, v}, Functions: v, Default: v.options.Str("renderer"),
		Vars: map[string]any{"grains": v.grains, "pillar": v.pillar, "opts": v.options},
	}
	// The master's options set Jinja's syntax, but the opts that a template reads are the minion's.
	withoutOpts := func(ctx context.Context, _ *render.Renderer, file render.File, text any) (any, error) {
		vars := map[string]any{"opts": jinja.Lazy(func() any { return v.lacks("opts").Error() })}
		maps.Copy(vars, file.Vars)
		file.Text, file.Vars = text, vars
		return inner.Pipe(ctx, file, "jinja")
	}
	outer := inner
	outer.Stages = map[string]render.Stage{"jinja": withoutOpts}
	return &outer
}

// Has reports whether a template may call a function.
func (v *view) Has(name string) bool {
	return name == "pillar.get" || name == "grains.get" || v.lacks("the function "+name) == nil
}

// Call runs pillar.get or grains.get.
func (v *view) Call(_ context.Context, name string, args fn.Args) (any, error) {
	if len(args.Positional) > 2 { // the two functions differ from there on
		return nil, v.lacks(name + " with more than a key and a default")
	}
	a := bind(name, args)
	if !a.named.Has("key") || len(a.except("key", "default")) > 0 {
		return nil, v.lacks(name + " with more than a key and a default")
	}
	data := v.pillar
	if name == "grains.get" {
		data = v.grains
	}
	if found, ok := value.Traverse(data, a.named.Str("key"), ":"); ok {
		return found, nil
	}
	if fallback, given := a.named.Lookup("default"); given {
		return fallback, nil
	}
	return "", nil
}

// checkedFiles refuses templates with a filter whose result depends on the machine or on chance.
type checkedFiles struct {
	fileserver.Source
	view *view
}

func (f checkedFiles) Read(ctx context.Context, env, path string) ([]byte, error) {
	data, err := f.Source.Read(ctx, env, path)
	if err != nil {
		return nil, err
	}
	uses, _ := jinja.Inspect(path, source.Decode(data)) // a render reports the faults
	for _, use := range uses {
		if applied, ok := use.Applied(); ok {
			use = applied
		}
		if use.Kind == jinja.UsesFilter && (jinja.DependsOnMachine(use.Name) || strings.HasPrefix(use.Name, "rand")) {
			return nil, f.view.lacks("the filter " + use.Name)
		}
	}
	return data, nil
}
