package reactions

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

// Render renders a file for an event, whose tag and data are marked as event text. It changes the renderer.
func (f *Files) Render(ctx context.Context, renderer *render.Renderer, name, rule string, event *wire.Logged) (any, sls.Origin, error) {
	file, err := f.Load(ctx, name)
	if err != nil {
		return nil, sls.Origin{}, err
	}
	file.Vars = map[string]any{
		"tag":  value.Marked(event.Tag, value.Event),
		"data": jinja.Lazy(func() any { return value.MarkAll(event.Data, value.Event) }),
		"rule": rule,
	}
	renderer.KeepTypes = true
	renderer.Functions = cancellable{renderer.Functions}
	data, err := renderer.Render(ctx, file)
	return data, sls.Origin{File: file.Name, Env: file.Env}, err
}

// BadID is an id of a rendered file that does not compile.
type BadID struct {
	ID  any
	Err error
}

// Compile returns the calls of a rendered file. A bad id does not cancel the others; the error is for the whole file.
func Compile(data any, origin sls.Origin) (chunks []sls.Chunk, bad []BadID, err error) {
	ids, ok := data.(*value.Dict)
	if !ok && data != nil {
		return nil, nil, origin.Errorf("the file must render to a map of ids, and is a %s", value.TypeName(data))
	}
	if chunks, err = compile(ids, origin); err == nil {
		return chunks, nil, nil
	}
	good := value.NewDict()
	for _, id := range ids.Entries() {
		alone := value.NewDict()
		alone.Put(id)
		if _, err := compile(alone, origin); err != nil {
			bad = append(bad, BadID{id.Key, err})
		} else {
			good.Put(id)
		}
	}
	if chunks, err = compile(good, origin); err != nil {
		return nil, nil, err
	}
	return chunks, bad, nil
}

// compile returns the calls of some ids. It looks at the marks first, since a chunk has plain names.
func compile(ids *value.Dict, origin sls.Origin) ([]sls.Chunk, error) {
	for _, id := range ids.Entries() {
		if err := eventargs.AuthoredCalls(id.Value); err != nil {
			return nil, source.Errorf(origin.File, id.Line, "%w", err)
		}
	}
	declarations, err := sls.Declare(ids, origin)
	if err != nil {
		return nil, err
	}
	return sls.Chunks(declarations)
}

// cancellable are a template's functions, whose calls end with their context even if the function does not.
type cancellable struct{ render.Functions }

func (c cancellable) WhyMissing(name string) error { return render.WhyMissing(c.Functions, name) }

func (c cancellable) Inputs() any {
	if table, ok := c.Functions.(render.Dependent); ok {
		return table.Inputs()
	}
	return nil
}

func (c cancellable) HasInputs(ctx context.Context, inputs any) bool {
	table, ok := c.Functions.(render.Dependent)
	return ok && table.HasInputs(ctx, inputs)
}

func (c cancellable) Call(ctx context.Context, name string, args fn.Args) (any, error) {
	var result any
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = c.Functions.Call(ctx, name, args)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil { // else the result may be that of a program that was killed
			return result, err
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("%s: %w", name, ctx.Err())
}
