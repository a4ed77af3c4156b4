package render

import (
	"context"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
)

// Functions are the execution functions that templates can call.
type Functions interface {
	Has(name string) bool
	Call(ctx context.Context, name string, args fn.Args) (any, error)
}

// functions is the variable "salt", or with a module "salt.module".
type functions struct {
	ctx    context.Context
	table  Functions
	module string
}

func (functions) TypeName() string { return "function table" }

func (f functions) Attr(name string) (any, bool) {
	if f.module != "" {
		name = f.module + "." + name
	} else if name == "get" {
		return jinja.Func(f.get), true
	} else if !strings.Contains(name, ".") {
		return functions{f.ctx, f.table, name}, true
	}
	if f.table == nil || !f.table.Has(name) {
		return nil, false
	}
	return jinja.Func(func(args []any, kwargs *value.Dict) (any, error) {
		result, err := fn.Tolerate(f.table.Call(f.ctx, name, fn.Args{Positional: args, Keywords: kwargs}))
		return inheritMarks(result, value.Tuple{value.Tuple(args), kwargs}), err
	}), true
}

// WhyMissing says why a function's module did not load.
func (f functions) WhyMissing(name string) error {
	if f.module != "" {
		name = f.module + "." + name
	}
	return WhyMissing(f.table, name)
}

// WhyMissing asks a table why it lacks a function, if it is one that can tell.
func WhyMissing(table Functions, name string) error {
	if explainer, ok := table.(jinja.Explainer); ok {
		return explainer.WhyMissing(name)
	}
	return nil
}

// Dependent is a table whose pure functions answer alike for as long as its inputs are the same. Any other of its
// functions calls volatile.Note.
type Dependent interface {
	// Inputs describes them, or is nil if it cannot.
	Inputs() any
	HasInputs(ctx context.Context, inputs any) bool
}

// Inputs makes it a jinja.Dependent.
func (f functions) Inputs() any {
	if table, ok := f.table.(Dependent); ok && f.module == "" {
		return table.Inputs()
	}
	return nil
}

// HasInputs makes it a jinja.Dependent.
func (f functions) HasInputs(inputs any) bool {
	table, ok := f.table.(Dependent)
	return ok && f.module == "" && table.HasInputs(f.ctx, inputs)
}

// get is the method of a dict: it returns a function, or else the default.
func (f functions) get(args []any, kwargs *value.Dict) (any, error) {
	a, err := fn.Bind[struct {
		Name    string `arg:"key,required"`
		Default any    `arg:"default"`
	}](fn.Args{Positional: args, Keywords: kwargs})
	if found, ok := f.Attr(a.Name); ok && strings.Contains(a.Name, ".") {
		return found, err
	}
	return a.Default, err
}

// inheritMarks returns a copy of a result, since the template may change what the function shares with others. A
// function that took marked text and gave none back may have made its result from that text, so the copy has the
// marks, except on strings that were passed in without any.
func inheritMarks(result, args any) any {
	dropped := value.Marks(args) &^ value.Quoted
	if dropped != 0 {
		dropped &^= value.Marks(result)
	}
	if dropped == 0 {
		return value.Copy(result)
	}
	passed := map[string]bool{}
	value.MapLeaves(args, func(leaf any) any {
		if s, plain := leaf.(string); plain {
			passed[s] = true
		}
		return nil
	})
	return value.MapLeaves(result, func(leaf any) any {
		if s, plain := leaf.(string); plain && passed[s] {
			return s
		}
		return value.MarkAll(leaf, dropped)
	})
}
