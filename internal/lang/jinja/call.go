package jinja

import (
	"errors"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// call holds the arguments of one call to a filter, test, method or function.
type call struct {
	run    *run
	args   []any
	kwargs *value.Dict
	params string
}

// builtin is a function of the engine's own.
type builtin func(*call) any

func (builtin) TypeName() string { return "function" }

// function returns a builtin that takes the given parameters.
func function(params string, f func(*call) any) builtin {
	return func(c *call) any { return f(c.bind("the function", params)) }
}

// bind names the call's parameters, with spaces between them, and refuses other arguments. A last one of "*" allows any.
func (c *call) bind(callee, params string) *call {
	c.params = params
	if strings.HasSuffix(params, "*") {
		return c
	}
	if most := strings.Count(params, " ") + min(1, len(params)); len(c.args) > most {
		fail("%s takes at most %d arguments", callee, most)
	}
	for name := range c.kwargs.All() {
		if i := slices.Index(strings.Fields(params), value.Str(name)); i < 0 {
			fail("%s has no argument %s", callee, value.Show(name))
		} else if i < len(c.args) {
			fail("%s got two values for %s", callee, value.Show(name))
		}
	}
	return c
}

func (c *call) keyword(name, v any) {
	if c.kwargs == nil {
		c.kwargs = value.NewDict()
	}
	c.kwargs.Set(name, v)
}

// given returns the argument for the parameter at a position. It may be undefined.
func (c *call) given(i int) (any, bool) {
	if i < len(c.args) {
		return c.args[i], true
	}
	if c.kwargs == nil {
		return nil, false
	}
	return c.kwargs.Lookup(strings.Fields(c.params)[i])
}

// held returns an argument that must be there, and may be undefined.
func (c *call) held(i int) any {
	v, ok := c.given(i)
	if !ok {
		fail("the argument %q is missing", strings.Fields(c.params)[i])
	}
	return v
}

// arg returns an argument that must be there.
func (c *call) arg(i int) any { return defined(c.held(i)) }

// or returns an argument, or a default for one that is missing or None.
func (c *call) or(i int, fallback any) any {
	if v, _ := c.given(i); v != nil {
		return defined(v)
	}
	return fallback
}

func (c *call) flag(i int, fallback bool) bool {
	if v, ok := c.given(i); ok {
		return truth(v)
	}
	return fallback
}

func (c *call) number(i, fallback int) int { return asInt(c.or(i, int64(fallback))) }

// all returns every argument as one value.
func (c *call) all() any { return value.Tuple{value.Tuple(c.args), c.kwargs} }

func (c *call) weigh() {
	for _, arg := range c.args {
		c.run.weigh(arg)
	}
	if c.kwargs != nil {
		c.run.weigh(c.kwargs)
	}
}

// derived marks a result that was computed from the text of v and of the arguments.
func (c *call) derived(result, v any) any { return derive(value.From(result), value.Tuple{v, c.all()}) }

// derive gives all the text of a result the marks of what it was computed from.
func derive(result, from any) any { return value.MarkAll(result, value.Marks(from)&^value.Quoted) }

func invoke(callee any, c *call) any {
	c.run.spend(2)
	switch f := defined(callee).(type) {
	case builtin:
		return f(c)
	case Func:
		return c.host(f)
	case *macro:
		c.run.spend(4)
		return f.call(c)
	case *loop:
		if f.recursive {
			return f.recurse(c.bind("loop", "iterable").arg(0))
		}
	}
	fail("a %s cannot be called", value.TypeName(callee))
	return nil
}

func (c *call) host(f Func) any {
	c.weigh()
	c.run.spend(callSteps)
	// A later argument may be a default that is never used, so there what is not defined is a fault only if the call fails.
	for i, arg := range c.args {
		if i == 0 || arg == (undefined{}) {
			c.args[i] = defined(arg)
		}
		c.run.passing(arg)
	}
	for _, arg := range c.kwargs.All() {
		c.run.passing(arg)
	}
	result, err := f(c.args, c.kwargs)
	if err != nil {
		value.MapLeaves(c.all(), defined)
		panic(failure{scrubbed(err, c.all())})
	}
	return c.run.whole(result)
}

// scrubbed returns an error without the secrets of a value from which it may quote.
func scrubbed(err error, v any) error {
	if err == nil || value.Marks(v)&value.Secret == 0 {
		return err
	}
	return errors.New(value.Scrub(err.Error(), v))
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

// asText returns a string with its marks.
func asText(v any) any {
	asString(v)
	return defined(v)
}

func asInt(v any) int {
	n, ok := integer(defined(v))
	if !ok {
		fail("expected an integer, found a %s", value.TypeName(v))
	}
	return int(n)
}

func asFloat(v any) float64 {
	f, ok := value.Number(defined(v))
	if !ok {
		fail("expected a number, found a %s", value.TypeName(v))
	}
	return f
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

// key returns a value that can be a dict's key.
func (r *run) key(v any) any {
	switch v := defined(v).(type) {
	case *value.List, *value.Dict, builtin, Func:
		fail("a %s cannot be a key", value.TypeName(v))
	case value.Tuple:
		for _, part := range iterate(r.whole(v)) {
			r.key(part)
		}
	}
	return r.made(defined(v))
}
