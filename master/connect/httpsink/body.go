package httpsink

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

// template makes one value of the body. It works on values, so that nothing that it prints can change the structure.
type template func(ctx context.Context, variables map[string]any) (any, error)

// capture is the function through which a string that is one expression hands over that expression's value.
const capture = "__value__"

// compile turns a structure into a template. The path says where it is within the option, for errors.
func compile(path string, v any) (template, error) {
	switch v := v.(type) {
	case *value.Dict:
		return compileMap(path, v)
	case *value.List:
		items, _ := value.Items(v)
		return compileList(path, items)
	}
	// What came from sdb is a credential, whatever it holds.
	if text, ok := value.String(v); ok && !connect.IsSDB(text) && value.Marks(v)&value.Secret == 0 {
		return compileText(path, text)
	}
	return func(context.Context, map[string]any) (any, error) { return v, nil }, nil
}

func compileMap(path string, d *value.Dict) (template, error) {
	keys := d.Keys()
	parts := make([]template, len(keys))
	for i, key := range keys {
		var err error
		if parts[i], err = compile(path+"."+value.Str(key), d.Get(key)); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, variables map[string]any) (any, error) {
		values, err := renderAll(ctx, parts, variables)
		result := value.DictFor(len(keys))
		for i, v := range values {
			result.Set(keys[i], v)
		}
		return result, err
	}, nil
}

func compileList(path string, items []any) (template, error) {
	parts := make([]template, len(items))
	for i, item := range items {
		var err error
		if parts[i], err = compile(fmt.Sprintf("%s[%d]", path, i), item); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, variables map[string]any) (any, error) {
		values, err := renderAll(ctx, parts, variables)
		return value.NewList(values...), err
	}, nil
}

func renderAll(ctx context.Context, parts []template, variables map[string]any) ([]any, error) {
	values := make([]any, len(parts))
	for i, part := range parts {
		var err error
		if values[i], err = part(ctx, variables); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func compileText(path, text string) (template, error) {
	if err := check(path, text); err != nil {
		return nil, err
	}
	expression, keepsType := soleExpression(text)
	if keepsType {
		text = "{{ " + capture + "((" + expression + ")) }}"
	}
	compiled, err := jinja.Compile(path, text)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, variables map[string]any) (any, error) {
		var captured any
		variables[capture] = jinja.Func(func(args []any, _ *value.Dict) (any, error) {
			captured = args[0]
			return "", value.Storable(captured)
		})
		output, err := compiled.Render(ctx, &jinja.Env{Vars: variables, Load: noFiles})
		if keepsType {
			return captured, err
		}
		return output.Text, err
	}, nil
}

// check finds the mistakes that would refuse every event.
func check(path, text string) error {
	uses, faults := jinja.Inspect(path, text)
	if len(faults) > 0 {
		return faults[0]
	}
	for _, use := range uses {
		if use.Kind == jinja.UsesFunction {
			return fmt.Errorf("%s: a sink's template cannot call salt functions", path)
		}
		if use.Lacking() {
			return fmt.Errorf("%s: there is no %s named %q", path, use.Kind, use.Name)
		}
		if err := use.Misfit(); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func noFiles(string, string) (jinja.Source, error) {
	return jinja.Source{}, errors.New("a sink's template reads no files")
}

// soleExpression returns what is between the braces, if a text is one {{ }} and nothing else.
func soleExpression(text string) (string, bool) {
	parts := jinja.Parts(text)
	if len(parts) != 1 || parts[0].Kind != jinja.Print || parts[0].Source != text {
		return "", false
	}
	inner := text[len("{{") : len(text)-len("}}")]
	if strings.HasPrefix(inner, "-") || strings.HasPrefix(inner, "+") {
		inner = inner[1:]
	}
	return strings.TrimSuffix(inner, "-"), true
}

// render returns the body for an event.
func (t template) render(ctx context.Context, event connect.Event) ([]byte, error) {
	document := event.Document().DeepCopy() // a template may change its variables
	variables := map[string]any{"event": document, "sender": event.Sender, "user": event.User}
	for _, name := range []string{"seq", "tag", "data", "time"} {
		variables[name] = value.From(document.Get(name))
	}
	body, err := t(ctx, variables)
	if err != nil {
		return nil, err
	}
	return value.JSON{Compact: true}.Append(nil, body), nil
}
