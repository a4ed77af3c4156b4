// Package eventargs limits what an event may decide about a call in a reaction, a step or a state.
//
// A template may hand a function a whole list or map of an event as its arguments. The event then chooses which
// parameters are set, so it is held to those that the author must have meant, and kept from such as runas or stdin.
package eventargs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Functions are those that jobs call.
type Functions interface {
	// Params returns the parameters of a built-in function, and nil for any other.
	Params(kind wire.Kind, name string) []fn.Param
}

// Known is the parameters of the one function that is called.
type Known []fn.Param

// Params returns them, whatever is asked for.
func (k Known) Params(wire.Kind, string) []fn.Param { return k }

// Authored refuses a name that an event supplied.
func Authored(what string, name any) error {
	if _, plain := name.(string); !plain && value.Marks(name)&value.Event != 0 {
		return fmt.Errorf("%s %s %w", what, value.Show(name), value.ErrEventNamed)
	}
	return nil
}

// AuthoredCalls refuses the body of an id in which an event has named a function or a key.
func AuthoredCalls(body any) error {
	calls, isMap := body.(*value.Dict)
	if !isMap {
		return Authored("the function", body)
	}
	err := AuthoredKeys("the function", calls)
	for _, call := range calls.Entries() {
		items, _ := value.Items(call.Value)
		for i := 0; i < len(items) && err == nil; i++ {
			if keys, ok := items[i].(*value.Dict); ok {
				err = AuthoredKeys("the key", keys)
			} else {
				err = Authored("the key", items[i])
			}
		}
	}
	return err
}

// AuthoredKeys refuses a map with a key that an event supplied, or that is not text.
func AuthoredKeys(what string, d *value.Dict) error {
	for _, e := range d.Entries() {
		if err := Authored(what, e.Key); err != nil {
			return err
		}
		if _, ok := value.String(e.Key); !ok {
			return fmt.Errorf("%s %s is a %s, want a name", what, value.Show(e.Key), value.TypeName(e.Key))
		}
	}
	return nil
}

// eventMaySet reports whether an event may choose to set a parameter. Nil stands for the function's further keywords.
func eventMaySet(function string, p *fn.Param) bool {
	if strings.HasPrefix(function, "test.") || p != nil && p.Required {
		return true
	}
	return function == "event.send" && (p == nil || p.Name == "data")
}

// CheckNames refuses the keyword arguments that an event has named and may not. Written are the maps, or lists of maps,
// from which the keywords were put together.
func CheckNames(spec *wire.Spec, functions Functions, written ...any) error {
	for _, e := range spec.Call.Kwargs.Entries() {
		name, isText := value.String(e.Key)
		refusal := Authored("the argument", e.Key)
		if !isText {
			return fmt.Errorf("the argument %s is a %s, want a name", value.Show(e.Key), value.TypeName(e.Key))
		} else if refusal == nil {
			continue
		}
		params := functions.Params(spec.Kind, spec.Call.Fun)
		var param *fn.Param
		if i := slices.IndexFunc(params, func(p fn.Param) bool { return p.Name == name }); i >= 0 {
			param = &params[i]
		}
		if !eventMaySet(spec.Call.Fun, param) || authorNames(written, name) {
			return refusal
		}
	}
	return nil
}

func authorNames(written []any, name string) bool {
	return slices.ContainsFunc(written, func(v any) bool {
		d, _ := v.(*value.Dict)
		items, _ := value.Items(v)
		return authorNames(items, name) || d.Has(name) && slices.ContainsFunc(d.Entries(), func(e value.Entry) bool {
			return value.Str(e.Key) == name && value.Marks(e.Key)&value.Event == 0
		})
	})
}

// CheckPositions refuses a list of an event's that is a job's positional arguments, if it reaches past the first to a
// parameter that an event may not set. A list has no mark of its own, so it is looked for in what events have given.
func CheckPositions(spec *wire.Spec, functions Functions, given func() any) error {
	list := spec.Call.Args
	if list == nil || len(list.Items) < 2 || value.Marks(list)&value.Event == 0 {
		return nil
	}
	params := slices.Clone(functions.Params(spec.Kind, spec.Call.Fun))
	params = slices.DeleteFunc(params, func(p fn.Param) bool { return p.Keyword || p.Name[0] == '*' })
	for i := 1; i < min(len(params), len(list.Items)); i++ {
		if !eventMaySet(spec.Call.Fun, &params[i]) {
			if !Holds(given(), list) {
				return nil
			}
			return fmt.Errorf("the list of arguments comes from the event, and would set %q of %s; write out each argument that the event may give",
				params[i].Name, spec.Call.Fun)
		}
	}
	return nil
}

// Holds reports whether a value is a list's equal, or has one at any depth.
func Holds(v any, list *value.List) bool {
	if d, ok := v.(*value.Dict); ok {
		return slices.ContainsFunc(d.Entries(), func(e value.Entry) bool { return Holds(e.Value, list) })
	}
	items, isList := value.Items(v)
	return isList && slices.EqualFunc(items, list.Items, value.Equal) || slices.ContainsFunc(items, func(item any) bool { return Holds(item, list) })
}
