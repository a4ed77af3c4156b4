package jinja

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// dataFilters are Salt's filters for nested data.
func dataFilters() map[string]filter {
	// Python 2 needed these to change the type of strings.
	recoded := filter{"*", func(v any, _ *call) any { return value.Copy(v) }}
	return map[string]filter{
		"is_list":  simply(isType[*value.List]),
		"is_iter":  simply(isCollection),
		"sequence": simply(asSequence),
		"traverse": {"key default delimiter", func(v any, c *call) any {
			if found, ok := traverse(v, c.run.whole(c.arg(0)), asString(c.or(2, ":"))); ok {
				return found
			}
			fallback, _ := c.given(1)
			return fallback
		}},
		"flatten": {"levels preserve_nulls", func(v any, c *call) any {
			return value.NewList(flatten(nil, v, c.number(0, value.MaxDepth), c.flag(1, false))...)
		}},
		"exactly_n_true":   {"amount", func(v any, c *call) any { return len(keepItems(iterate(v), truth).Items) == c.number(0, 1) }},
		"exactly_one_true": simply(func(v any) bool { return len(keepItems(iterate(v), truth).Items) == 1 }),
		"substring_in_list": {"list_to_search", func(v any, c *call) any {
			return slices.ContainsFunc(iterate(c.arg(0)), func(item any) bool { return c.run.contains(item, v) })
		}},
		"compare_dicts":         {"new", compareDicts},
		"json_encode_dict":      recoded,
		"json_encode_list":      recoded,
		"json_decode_dict":      recoded,
		"json_decode_list":      recoded,
		"set_dict_key_value":    atPath(nil, ""),
		"update_dict_key_value": atPath(func() any { return value.NewDict() }, "update"),
		"append_dict_key_value": atPath(func() any { return value.NewList() }, "append"),
		"extend_dict_key_value": atPath(func() any { return value.NewList() }, "extend"),
	}
}

func isCollection(v any) bool {
	_, ok := value.Items(v)
	return ok || isType[*value.Dict](v)
}

func asSequence(v any) any {
	if isCollection(v) {
		return v
	}
	return value.NewList(v)
}

// traverse follows a path that is text with delimiters, a number, or a list of steps.
func traverse(v, path any, delimiter string) (any, bool) {
	steps, ok := value.Items(path)
	if !ok {
		return value.Traverse(v, value.Str(path), delimiter)
	}
	for i := 0; ok && i < len(steps); i++ {
		v, ok = value.Traverse(v, value.Str(steps[i]), "\x00")
	}
	return v, ok
}

func flatten(into []any, v any, levels int, keepNulls bool) []any {
	for _, item := range iterate(v) {
		s, _ := value.String(item)
		switch {
		case !keepNulls && (item == nil || s == "None" || s == "null"):
		case isCollection(item) && levels > 0:
			into = flatten(into, item, levels-1, keepNulls)
		default:
			into = append(into, item)
		}
	}
	return into
}

func compareDicts(v any, c *call) any {
	before, after, changes := asDict(v), asDict(c.arg(0)), value.NewDict()
	for _, key := range slices.Concat(before.Keys(), after.Keys()) {
		old, had := before.Lookup(key)
		current, has := after.Lookup(key)
		switch {
		case !had:
			changes.Set(key, value.NewDict("old", "", "new", current))
		case !has:
			changes.Set(key, value.NewDict("new", "", "old", old))
		case !value.Equal(old, current):
			changes.Set(key, value.NewDict("old", old, "new", current))
		}
	}
	return changes
}

// atPath makes a filter that changes a dict in place at a path, making the dicts on the way. It calls a method on what
// is there, or on an empty value if nothing is. With no method it sets the value.
func atPath(empty func() any, methodName string) filter {
	return filter{"keys value delimiter ordered_dict", func(v any, c *call) any {
		d, steps := asDict(v), split(c.run.made(c.arg(0)), c.or(2, ":"), -1, false).Items
		c.run.spend(4 * len(steps))
		last := steps[len(steps)-1]
		for _, step := range steps[:len(steps)-1] {
			if d.Dict(step) == nil {
				c.run.changing(d)
				d.Set(step, value.NewDict())
			}
			d = d.Dict(step)
		}
		c.run.changing(d)
		if methodName == "" {
			d.Set(last, c.held(1))
			return v
		}
		if d.Get(last) == nil {
			d.Set(last, empty())
		}
		m, ok := boundMethod(d.Get(last), methodName)
		if !ok {
			fail("%s holds a %s, which has no %s", value.Show(c.arg(0)), value.TypeName(d.Get(last)), methodName)
		}
		m(&call{run: c.run, args: []any{c.held(1)}})
		return v
	}}
}
