// Package sls compiles SLS files into an ordered list of chunks, each one call of one state function. State runs,
// orchestrations and reactions all use it.
package sls

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// Origin is where something was declared.
type Origin struct {
	SLS  string `cbor:"1,keyasint,omitempty"`
	Env  string `cbor:"2,keyasint,omitempty"`
	File string `cbor:"3,keyasint,omitempty"`
	Line int    `cbor:"4,keyasint,omitempty"`
}

// Errorf returns an error at the origin.
func (o Origin) Errorf(format string, args ...any) error {
	if o.File == "" {
		return fmt.Errorf(format, args...)
	}
	return source.Errorf(o.File, o.Line, format, args...)
}

// Declaration is one state module's call under one id.
type Declaration struct {
	Origin
	// ID is a string or a *value.Text.
	ID         any
	State, Fun string
	// Args are single entries in the order written. A name may be there twice.
	Args []value.Entry

	// written is the list that Salt's high data has: the arguments and the function's name.
	written []any
	// dotted is true for "module.function", and false where the function is among the arguments.
	dotted bool
	// order is the place that the declaration has unless it states one, or 0.
	order int
}

// keyword returns a key's text, or "" for event text, which never has a meaning of its own.
func keyword(key any) string {
	if value.Marks(key)&value.Event != 0 {
		return ""
	}
	return value.Str(key)
}

// Declare reads the declarations of a rendered file, which has no include, extend or exclude left in it.
func Declare(data any, origin Origin) ([]Declaration, error) {
	ids, ok := data.(*value.Dict)
	if !ok && data != nil {
		return nil, origin.Errorf("the file must render to a map of ids, and is a %s", value.TypeName(data))
	}
	var all []Declaration
	var faults []error
	for _, e := range ids.Entries() {
		origin.Line = e.Line
		if !strings.HasPrefix(keyword(e.Key), "__") {
			declarations, err := declareID(e, origin)
			all, faults = append(all, declarations...), append(faults, err)
		}
	}
	for i := range all {
		all[i].order = FirstOrder + i
	}
	return all, errors.Join(faults...)
}

func declareID(id value.Entry, origin Origin) ([]Declaration, error) {
	name := id.Key
	if _, ok := value.String(name); !ok {
		name = value.Repr(name)
	}
	body, ok := id.Value.(*value.Dict)
	if short, _ := value.String(id.Value); strings.Contains(short, ".") {
		body = value.NewDict(id.Value, value.NewList())
	} else if !ok {
		return nil, origin.Errorf("the id %s must hold a map of functions, and holds a %s", value.Show(name), value.TypeName(id.Value))
	}
	origin.SLS, origin.Env = cmp.Or(body.Str("__sls__"), origin.SLS), cmp.Or(body.Str("__env__"), origin.Env)
	var all []Declaration
	for _, e := range body.Entries() {
		d := Declaration{Origin: origin, ID: name}
		d.State, d.Fun, d.dotted = strings.Cut(value.Str(e.Key), ".")
		if strings.HasPrefix(d.State, "__") {
			continue
		}
		if err := d.readArgs(e); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(all, func(earlier Declaration) bool { return earlier.State == d.State }) {
			return nil, origin.Errorf("the id %s uses the module %s twice; give each its own id", value.Show(name), d.State)
		}
		// Within an id, Salt runs the modules that are written without a function first.
		at := slices.IndexFunc(all, func(earlier Declaration) bool { return earlier.dotted && !d.dotted })
		if at < 0 {
			at = len(all)
		}
		all = slices.Insert(all, at, d)
	}
	return all, nil
}

func (d *Declaration) readArgs(call value.Entry) error {
	at := d.Origin
	at.Line = cmp.Or(call.Line, at.Line)
	items, ok := value.Items(call.Value)
	if call.Value == nil {
		return at.Errorf("%s has a colon and no arguments; write \"%[1]s: []\"", value.Str(value.Mask(call.Key)))
	} else if !ok {
		return at.Errorf("the arguments of %s must be a list, each as \"- name: value\", and are a %s",
			value.Str(value.Mask(call.Key)), value.TypeName(call.Value))
	}
	d.written = slices.Clone(items)
	if d.dotted {
		d.written = append(d.written, d.Fun)
	}
	for _, item := range items {
		if arg, ok := item.(*value.Dict); ok {
			if i := slices.IndexFunc(arg.Entries(), namedByEvent); i >= 0 {
				return at.Errorf("the argument %s comes from the event; write its name out, or vouch for it with | safe", value.Show(arg.Entries()[i].Key))
			}
			d.Args = append(d.Args, arg.Entries()...)
		} else if fun, ok := item.(string); ok && d.Fun == "" && !strings.Contains(fun, " ") {
			d.Fun = fun
		} else if item != nil {
			return at.Errorf("%s has the argument %s, want \"- name: value\"", value.Str(value.Mask(call.Key)), value.Show(item))
		}
	}
	return nil
}

func namedByEvent(e value.Entry) bool { return value.Marks(e.Key)&value.Event != 0 }

// arg returns the last value that is written for an argument.
func (d *Declaration) arg(name string) (any, bool) {
	for _, e := range slices.Backward(d.Args) {
		if value.Str(e.Key) == name {
			return e.Value, true
		}
	}
	return nil, false
}
