// Package sls compiles SLS files into an ordered list of chunks, each one call of one state function. State runs,
// orchestrations and reactions all use it.
package sls

import (
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/value"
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
}

// Declare reads the declarations of a rendered file, which has no include, extend or exclude left in it.
func Declare(data any, origin Origin) ([]Declaration, error) {
	ids, ok := data.(*value.Dict)
	if !ok && data != nil {
		return nil, origin.Errorf("the file must render to a map of ids, and is a %s", value.TypeName(data))
	}
	var all []Declaration
	for _, e := range ids.Entries() {
		origin.Line = e.Line
		declarations, err := declareID(e, origin)
		if err != nil {
			return nil, err
		}
		all = append(all, declarations...)
	}
	return all, nil
}

func declareID(id value.Entry, origin Origin) ([]Declaration, error) {
	name := id.Key
	if _, ok := value.String(name); !ok {
		name = value.Repr(name)
	}
	body, ok := id.Value.(*value.Dict)
	if short, _ := value.String(id.Value); strings.Contains(short, ".") {
		body = value.NewDict(short, value.NewList())
	} else if !ok {
		return nil, origin.Errorf("the id %s must hold a map of functions, and holds a %s", value.Show(name), value.TypeName(id.Value))
	}
	var all []Declaration
	for _, e := range body.Entries() {
		d := Declaration{Origin: origin, ID: name}
		d.State, d.Fun, _ = strings.Cut(value.Str(e.Key), ".")
		if strings.HasPrefix(d.State, "__") {
			continue
		}
		if err := d.readArgs(e); err != nil {
			return nil, err
		}
		for _, earlier := range all {
			if earlier.State == d.State {
				return nil, origin.Errorf("the id %s uses the module %s twice; give each its own id", value.Show(name), d.State)
			}
		}
		all = append(all, d)
	}
	return all, nil
}

func (d *Declaration) readArgs(call value.Entry) error {
	items, ok := value.Items(call.Value)
	if !ok {
		return d.Errorf("the arguments of %s must be a list, each as \"- name: value\", and are a %s",
			value.Str(call.Key), value.TypeName(call.Value))
	}
	for _, item := range items {
		if arg, ok := item.(*value.Dict); ok {
			d.Args = append(d.Args, arg.Entries()...)
		} else if fun, ok := item.(string); ok && d.Fun == "" && !strings.Contains(fun, " ") {
			d.Fun = fun
		} else {
			return d.Errorf("%s has the argument %s, want \"- name: value\"", value.Str(call.Key), value.Show(item))
		}
	}
	return nil
}
