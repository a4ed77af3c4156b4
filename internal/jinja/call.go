package jinja

import (
	"github.com/natronhq/natron/internal/value"
)

// call holds the arguments of one call to a filter, test, method or function.
type call struct {
	run    *run
	args   []any
	kwargs *value.Dict
}

// builtin is a function of the engine's own.
type builtin func(*call) any

func (builtin) TypeName() string { return "function" }

func (c *call) keyword(name, v any) {
	if c.kwargs == nil {
		c.kwargs = value.NewDict()
	}
	c.kwargs.Set(name, v)
}

// given returns the argument at a position or of a name. It may be undefined.
func (c *call) given(i int, name string) (any, bool) {
	if i < len(c.args) {
		return c.args[i], true
	}
	return c.kwargs.Lookup(name)
}

// arg returns an argument that must be there.
func (c *call) arg(i int, name string) any {
	v, ok := c.given(i, name)
	if !ok {
		fail("the argument %q is missing", name)
	}
	return defined(v)
}

// or returns an argument, or a default for it.
func (c *call) or(i int, name string, fallback any) any {
	if v, ok := c.given(i, name); ok {
		return defined(v)
	}
	return fallback
}

// derived marks a result that was computed from the text of v and of the arguments.
func (c *call) derived(result, v any) any {
	return value.MarkAll(value.From(result), value.Marks(value.Tuple{v, value.Tuple(c.args), c.kwargs})&^value.Quoted)
}

func invoke(callee any, c *call) any {
	c.run.step()
	switch f := defined(callee).(type) {
	case builtin:
		return f(c)
	case Func:
		return must(f(c.args, c.kwargs))
	case *macro:
		return f.call(c)
	case *loop:
		if f.recurse != nil {
			return f.recurse(c.arg(0, "iterable"))
		}
	}
	fail("a %s cannot be called", value.TypeName(callee))
	return nil
}

func isString(v any) bool {
	_, ok := value.String(v)
	return ok
}

func asString(v any) string {
	s, ok := value.String(defined(v))
	if !ok {
		fail("expected a string, found a %s", value.TypeName(v))
	}
	return s
}

func asInt(v any) int {
	n, ok := integer(defined(v))
	if !ok {
		fail("expected an integer, found a %s", value.TypeName(v))
	}
	return int(n)
}

func asDict(v any) *value.Dict {
	d, ok := defined(v).(*value.Dict)
	if !ok {
		fail("expected a dict, found a %s", value.TypeName(v))
	}
	return d
}

// integer returns an int or a bool as an int.
func integer(v any) (int64, bool) {
	if b, ok := v.(bool); ok {
		f, _ := value.Number(b)
		return int64(f), true
	}
	n, ok := v.(int64)
	return n, ok
}

func hashable(v any) any {
	switch v = defined(v); v.(type) {
	case *value.List, *value.Dict, builtin, Func:
		fail("a %s cannot be a key", value.TypeName(v))
	}
	return v
}
