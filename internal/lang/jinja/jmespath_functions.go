package jinja

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/value"
)

// queryReference is an expression that is given to a JMESPath function, as &name.
type queryReference func(any) any

func (queryReference) TypeName() string { return "expression" }

// queryType returns JMESPath's name for the type of a value.
func queryType(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int64, float64:
		return "number"
	case string, *value.Text:
		return "string"
	case *value.List, value.Tuple:
		return "array"
	case *value.Dict:
		return "object"
	}
	return value.TypeName(v)
}

// queryFunction is a function of JMESPath. Its parameters are types with spaces between them, and "..." repeats the last.
type queryFunction struct {
	params string
	apply  func(r *run, args []any) any
}

func (q *query) call(name string, args []any) any {
	f, ok := queryFunctions()[name]
	if !ok {
		fail("JMESPath has no function %s", value.Show(value.Marked(name, q.mark)))
	}
	written, repeats := strings.CutSuffix(f.params, "...")
	params := strings.Fields(written)
	if len(args) < len(params) || len(args) > len(params) && !repeats {
		fail("%s() takes (%s), and was given %d arguments", name, f.params, len(args))
	}
	for i, arg := range args {
		want := params[min(i, len(params)-1)]
		if !slices.Contains(strings.Split(want, "|"), queryType(arg)) && (want != "any" || isType[queryReference](arg)) {
			fail("argument %d of %s() is of the type %s, want %s", i+1, name, queryType(arg), want)
		}
		q.run.made(arg)
	}
	return q.run.made(f.apply(q.run, args))
}

var queryFunctions = sync.OnceValue(func() map[string]queryFunction {
	unary := func(param string, f func(any) any) queryFunction {
		return queryFunction{param, func(_ *run, args []any) any { return f(args[0]) }}
	}
	asFilter := func(param, name string) queryFunction {
		return queryFunction{param, func(r *run, args []any) any { return applyFilter(name, args[0], &call{run: r}) }}
	}
	rounding := func(f func(float64) float64) queryFunction {
		return unary("number", func(v any) any {
			if isType[int64](v) {
				return v
			}
			return truncate(f(asFloat(v)))
		})
	}
	affix := func(has func(s, affix string) bool) queryFunction {
		return queryFunction{"string string", func(_ *run, args []any) any { return has(asString(args[0]), asString(args[1])) }}
	}
	return map[string]queryFunction{
		"abs":         asFilter("number", "abs"),
		"length":      asFilter("string|array|object", "length"),
		"ceil":        rounding(math.Ceil),
		"floor":       rounding(math.Floor),
		"starts_with": affix(strings.HasPrefix),
		"ends_with":   affix(strings.HasSuffix),
		"sum":         {"array", querySum},
		"avg":         {"array", queryAverage},
		"sort":        {"array", querySort},
		"sort_by":     {"array expression", querySort},
		"min":         {"array", queryExtreme(-1)},
		"min_by":      {"array expression", queryExtreme(-1)},
		"max":         {"array", queryExtreme(1)},
		"max_by":      {"array expression", queryExtreme(1)},
		"type":        unary("any", func(v any) any { return queryType(v) }),
		"keys":        unary("object", func(v any) any { return value.NewList(asDict(v).Keys()...) }),
		"values":      unary("object", func(v any) any { return valuesOf(asDict(v)) }),
		"reverse":     unary("string|array", func(v any) any { return slice(v, []any{nil, nil, int64(-1)}) }),
		"to_number":   unary("any", queryNumber),
		"to_array": unary("any", func(v any) any {
			if queryType(v) == "array" {
				return v
			}
			return value.NewList(v)
		}),
		"to_string": {"any", func(r *run, args []any) any {
			if isString(args[0]) {
				return args[0]
			}
			return derive(r.json(args[0], value.JSON{Compact: true, ASCII: true}), args[0])
		}},
		"contains": {"array|string any", func(r *run, args []any) any { return r.contains(args[0], args[1]) }},
		"join": {"string array", func(r *run, args []any) any {
			return r.join(mapItems(iterate(args[1]), asText).Items, args[0])
		}},
		"map": {"expression array", func(_ *run, args []any) any { return mapItems(iterate(args[1]), args[0].(queryReference)) }},
		"merge": {"object...", func(_ *run, args []any) any {
			merged := value.NewDict()
			for _, d := range args {
				merged.Update(asDict(d))
			}
			return merged
		}},
		"not_null": {"any...", func(_ *run, args []any) any {
			return append(keepItems(args, func(v any) bool { return v != nil }).Items, nil)[0]
		}},
	}
})

func queryNumber(v any) any {
	if isString(v) {
		v = toNumber(v)
	}
	if queryType(v) != "number" {
		return nil
	}
	return v
}

func querySum(r *run, args []any) any {
	var sum any = int64(0)
	for _, item := range iterate(args[0]) {
		if queryType(item) != "number" {
			fail("sum() and avg() take numbers, and were given a %s", value.TypeName(item))
		}
		sum = r.binary("+", sum, item)
	}
	return sum
}

func queryAverage(r *run, args []any) any {
	if length(args[0]) == 0 {
		return nil
	}
	return asFloat(querySum(r, args)) / float64(length(args[0]))
}

// keyedItems returns the items of the first argument, each with the key that the second gives it, or else itself.
func keyedItems(r *run, args []any) []value.Entry {
	var entries []value.Entry
	for _, item := range iterate(args[0]) {
		key := item
		if len(args) > 1 {
			key = args[1].(queryReference)(item)
		}
		entries = append(entries, value.Entry{Key: r.made(key), Value: item})
		if kind := queryType(key); kind != "number" && kind != "string" || kind != queryType(entries[0].Key) {
			fail("JMESPath orders only numbers or only strings, and found a %s", value.TypeName(key))
		}
	}
	return entries
}

func querySort(r *run, args []any) any {
	entries := keyedItems(r, args)
	slices.SortStableFunc(entries, func(a, b value.Entry) int {
		r.step()
		return must(value.Compare(a.Key, b.Key))
	})
	return mapItems(entries, func(e value.Entry) any { return e.Value })
}

// queryExtreme finds the first of the greatest items, or with a sign of -1 of the least.
func queryExtreme(sign int) func(*run, []any) any {
	return func(r *run, args []any) any {
		entries := keyedItems(r, args)
		if entries == nil {
			return nil
		}
		return slices.MaxFunc(entries, func(a, b value.Entry) int { return sign * must(value.Compare(a.Key, b.Key)) }).Value
	}
}
