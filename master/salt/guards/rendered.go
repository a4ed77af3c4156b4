package guards

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/top"
)

// rendered judges SLS files by rendering them twice: with marks, where event text cannot be YAML, and without, as Salt's
// minion will. If both give the same states, the marks of the first show where the text goes. It returns the number of states.
func (j *judge) rendered(ctx context.Context, minion view, env string, mods []string) (int, error) {
	marked, err := minion.states(ctx, env, mods)
	if err != nil {
		return 0, err
	}
	// This error is not passed on: nothing in it is masked.
	unmarked, err := minion.withoutMarks().states(ctx, env, mods)
	if err != nil || len(marked) != len(unmarked) {
		return 0, fmt.Errorf("it changes the YAML of %s; print it with | json", strings.Join(mods, ", "))
	}
	for i, state := range marked {
		if !sameData(value.Tuple{state.Dict(), state.output}, value.Tuple{unmarked[i].Dict(), unmarked[i].output}) {
			return 0, state.Origin.Errorf("it changes the YAML of the state %s; print it with | json", value.Show(state.ID.V))
		}
		if err := j.state(state.Function(), state.Args); err != nil {
			return 0, state.Origin.Errorf("%w", err)
		}
	}
	return len(marked), nil
}

// renderedState is a state, with the output of its template if it has one.
type renderedState struct {
	*sls.Chunk
	output any
}

// states renders those of some SLS files that an environment has, and the templates of their states.
func (v view) states(ctx context.Context, env string, mods []string) ([]renderedState, error) {
	renderer := v.renderer()
	chunks, err := sls.Compile(ctx, renderer, sls.Request{Top: []top.Selection{{Env: env, SLS: mods, Optional: mods}}})
	if err != nil {
		return nil, cmp.Or(v.unknown, err)
	}
	states := make([]renderedState, len(chunks))
	for i := range chunks {
		chunk := &chunks[i]
		states[i].Chunk = chunk
		if chunk.Function() == "file.managed" && chunk.Args.Str("template") == "jinja" {
			states[i].output, err = renderSource(ctx, renderer, chunk)
		} else if usesTemplate(chunk) {
			err = errors.New("renders a template, and the master follows only those of file.managed with template: jinja")
		}
		if err == nil && callsFunctions(chunk) {
			err = errors.New("calls a function, which could read the pillar")
		}
		if err == nil && inherits(chunk.Args) {
			err = errors.New("shares arguments through use, which the master does not follow")
		}
		if err != nil {
			return nil, cmp.Or(v.unknown, chunk.Origin.Errorf("the state %s %w", value.Show(chunk.ID.V), err))
		}
	}
	return states, v.unknown
}

// renderSource renders the template of file.managed.
func renderSource(ctx context.Context, renderer *render.Renderer, chunk *sls.Chunk) (any, error) {
	args := chunk.Args
	url, isText := args.Get("source").(string)
	path, env, inTree := fileserver.ParseURL(url, cmp.Or(args.Str("saltenv"), chunk.Origin.Env))
	if !isText || !inTree || args.Has("contents") || args.Has("contents_pillar") || args.Has("contents_grains") {
		return nil, errors.New("renders a template that is not one salt:// source")
	}
	file, err := renderer.Load(ctx, env, path)
	if err != nil {
		return nil, fmt.Errorf("has a template that cannot be read: %w", err)
	}
	// Salt gives a template the state's arguments, and merges the context over the defaults.
	vars := args.DeepCopy()
	given := args.Dict("defaults").DeepCopy()
	value.Merge(given, args.Dict("context"), false)
	vars.Update(given)
	file.Vars = map[string]any{}
	for name, v := range vars.All() {
		file.Vars[value.Str(name)] = v
	}
	output, err := renderer.Pipe(ctx, file, "jinja")
	if err != nil {
		return nil, fmt.Errorf("has a template that cannot be rendered: %w", err)
	}
	return output, nil
}

// usesTemplate reports whether a state renders something when it runs. Some do so without being given "template".
func usesTemplate(chunk *sls.Chunk) bool {
	for name, v := range chunk.Args.All() {
		if strings.Contains(value.Str(name), "template") && value.Truth(v) {
			return true
		}
	}
	byDefault := chunk.State == "file" && slices.Contains([]string{"append", "prepend", "blockreplace"}, chunk.Fun) || chunk.State == "netconfig"
	return byDefault && (chunk.Args.Has("source") || chunk.Args.Has("sources") || chunk.State != "file")
}

// callsFunctions reports whether a state runs functions of its author's choice: itself, in a condition or in a slot.
func callsFunctions(chunk *sls.Chunk) bool {
	calls := slices.Contains([]string{"module", "salt", "loop"}, chunk.State)
	for _, condition := range slices.Concat(sls.Listed(chunk.Args.Get("onlyif")), sls.Listed(chunk.Args.Get("unless"))) {
		_, isCall := condition.(*value.Dict)
		calls = calls || isCall
	}
	value.MapLeaves(chunk.Args, func(leaf any) any {
		calls = calls || strings.HasPrefix(value.Str(leaf), slotPrefix)
		return leaf
	})
	return calls
}

// sameData reports whether a value with marks and one without are alike, but for marked plain words that YAML has read
// as numbers, booleans or null.
func sameData(marked, unmarked any) bool {
	switch marked := marked.(type) {
	case *value.Dict:
		other, isMap := unmarked.(*value.Dict)
		return isMap && slices.EqualFunc(marked.Entries(), other.Entries(), func(a, b value.Entry) bool {
			return sameData(a.Key, b.Key) && sameData(a.Value, b.Value)
		})
	case *value.Text:
		switch unmarked.(type) {
		case nil, bool, int64, float64:
			return isPlain(marked.S)
		}
	}
	if items, isList := value.Items(marked); isList {
		others, isList := value.Items(unmarked)
		return isList && slices.EqualFunc(items, others, sameData)
	}
	return value.Repr(marked) == value.Repr(unmarked)
}
