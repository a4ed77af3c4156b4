package jinja

import (
	"slices"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
)

// attribute is "v.name": a method first, then an item.
func attribute(v any, name string) any {
	v = defined(v)
	if d, ok := v.(*sharedDict); ok && name == "get" {
		return builtin(d.get)
	} else if ok {
		v = d.forSubscript(name)
	}
	if m, ok := boundMethod(v, name); ok {
		return m
	}
	if found, ok := element(v, name); ok {
		return found
	}
	return missing(v, name)
}

// item is "v[key]": an item first, then a method.
func (r *run) item(v, key any) any {
	v, key = defined(v), r.key(key)
	if d, ok := v.(*sharedDict); ok {
		v = d.forSubscript(key)
	} else if isString(v) {
		r.made(v)
	}
	if found, ok := element(v, key); ok {
		return found
	}
	name, _ := value.String(key)
	if m, ok := boundMethod(v, name); ok {
		return m
	}
	return r.lenient(missing(v, key))
}

func missing(v, key any) undefined {
	fault := "the " + value.TypeName(v) + " has no " + value.Show(key)
	if object, ok := v.(Explainer); ok {
		if reason := object.WhyMissing(value.Str(key)); reason != nil {
			fault += ": " + reason.Error()
		}
	}
	return undefined{fault}
}

// element returns what a value holds under a key or at an index.
func element(v, key any) (any, bool) {
	switch v := v.(type) {
	case *value.Dict:
		return v.Lookup(key)
	case Object:
		name, _ := value.String(key)
		return v.Attr(name)
	case *value.List, value.Tuple, string, *value.Text:
		n, ok := integer(key)
		i, count := int(n), length(v)
		if i < 0 {
			i += count
		}
		if items, isList := value.Items(v); !ok || i < 0 || i >= count {
			return groupField(v, key)
		} else if isList {
			return items[i], true
		}
		return characters(v, i, i+1), true
	}
	return nil, false
}

// groupField gives the pairs that groupby makes their two names.
func groupField(v, key any) (any, bool) {
	pair, _ := v.(value.Tuple)
	if i := slices.Index([]any{"grouper", "list"}, key); i >= 0 && len(pair) == 2 && isType[*value.List](pair[1]) {
		return pair[i], true
	}
	return nil, false
}

// length is Python's len.
func length(v any) int {
	if s, ok := value.String(defined(v)); ok {
		return utf8.RuneCountInString(s)
	} else if d, ok := v.(*value.Dict); ok {
		return d.Len()
	}
	return len(iterate(v))
}

// iterate returns what a for loop takes from a value. The caller does not change the slice.
func iterate(v any) []any {
	v = defined(v)
	if items, ok := value.Items(v); ok {
		return items
	}
	if d, ok := v.(*value.Dict); ok {
		return d.Keys()
	}
	s, ok := value.String(v)
	if !ok {
		fail("a %s cannot be iterated", value.TypeName(v))
	}
	checkItems(len(s))
	var each []any
	start := 0
	for end := range s + " " {
		if end > start {
			each = append(each, value.Substring(v, start, end))
		}
		start = end
	}
	return each
}

// slice is "v[start:stop:step]".
func slice(v any, bounds []any) any {
	if _, ok := v.(*value.Dict); ok {
		fail("a dict cannot be sliced")
	}
	count, step := length(v), 1
	if bounds[2] != nil {
		step = max(-maxItems, min(maxItems, asInt(bounds[2])))
	}
	if step == 0 {
		fail("the step of a slice cannot be 0")
	}
	low, high := 0, count
	ends := [2]int{low, high}
	if step < 0 {
		low, high = -1, count-1
		ends = [2]int{high, low}
	}
	for i := range ends {
		if bounds[i] != nil {
			n := asInt(bounds[i])
			if n < 0 {
				n += count
			}
			ends[i] = max(low, min(high, n))
		}
	}
	if isString(v) && step == 1 {
		return characters(v, ends[0], max(ends[0], ends[1]))
	}
	var picked []any
	items := iterate(v)
	for i := ends[0]; step > 0 && i < ends[1] || step < 0 && i > ends[1]; i += step {
		picked = append(picked, items[i])
	}
	switch v.(type) {
	case *value.List:
		return value.NewList(picked...)
	case value.Tuple:
		return value.Tuple(picked)
	}
	return value.Concat(picked...)
}
