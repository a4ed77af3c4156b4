package jinja

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// test is what follows "is".
type test struct {
	params string
	holds  func(any, *call) bool
}

func applyTest(name string, v any, c *call) bool {
	t := find("test", name, c.run.library.tests)
	c.bind(name, t.params).run.step()
	return t.holds(v, c)
}

func isType[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func isIterable(v any) bool { return isString(v) || isCollection(v) }

func standardTests() map[string]test {
	plain := func(holds func(any) bool) test { return test{"", func(v any, _ *call) bool { return holds(v) }} }
	leaves := func(remainder int64) test {
		return test{"num", func(v any, c *call) bool {
			return c.run.equal(c.run.binary("%", v, c.or(0, int64(2))), remainder)
		}}
	}
	inCase := func(convert func(string) string) test {
		return test{"", func(v any, c *call) bool { return isInCase(asString(c.run.made(c.run.text(v))), convert) }}
	}
	named := func(kind UseKind) test {
		return test{"", func(v any, c *call) bool { return isString(v) && c.run.library.has(kind, asString(v)) }}
	}
	tests := map[string]test{
		"defined":   plain(func(v any) bool { return !isType[undefined](v) }),
		"undefined": plain(isType[undefined]),
		"none":      plain(func(v any) bool { return v == nil }),
		"true":      plain(func(v any) bool { return v == true }),
		"false":     plain(func(v any) bool { return v == false }),
		"boolean":   plain(isType[bool]),
		"integer":   plain(isType[int64]),
		"float":     plain(isType[float64]),
		"number":    plain(func(v any) bool { return isType[int64](v) || isType[float64](v) || isType[bool](v) }),
		"string":    plain(isString),
		"mapping":   plain(isType[*value.Dict]),
		"list":      plain(isType[*value.List]),
		"sequence":  plain(isIterable),
		"iterable":  plain(func(v any) bool { return isIterable(defined(v)) }),
		"callable":  plain(func(v any) bool { return isType[builtin](v) || isType[Func](v) || isType[*macro](v) }),
		"escaped":   plain(func(any) bool { return false }), // nothing is, as there is no autoescape

		"even":        leaves(0),
		"odd":         leaves(1),
		"divisibleby": leaves(0),
		"lower":       inCase(strings.ToLower),
		"upper":       inCase(upper),
		"filter":      named(UsesFilter),
		"test":        named(UsesTest),
		"sameas":      {"other", sameAs},
		"match": {"rgx ignorecase multiline", func(v any, c *call) bool {
			return must(c.regexp(1).Match(asString(c.run.made(v)))) != nil
		}},
	}
	for _, names := range []string{"== eq equalto", "!= ne", "< lt lessthan", "<= le", "> gt greaterthan", ">= ge", "in"} {
		op, _, _ := strings.Cut(names, " ")
		for name := range strings.FieldsSeq(names) {
			tests[name] = test{"other", func(v any, c *call) bool { return c.run.compare(op, v, c.arg(0)) }}
		}
	}
	return tests
}

// sameAs is Python's "is". Values that cannot change are the same if they are equal and of one type.
func sameAs(v any, c *call) bool {
	other := c.held(0)
	if isType[*value.List](v) || isType[*value.Dict](v) {
		return v == other
	}
	return value.TypeName(v) == value.TypeName(other) && c.run.equal(v, other)
}
