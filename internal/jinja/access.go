package jinja

import (
	"fmt"

	"github.com/natronhq/natron/internal/value"
)

// attribute is "v.name": a method first, then an item.
func attribute(v any, name string) any {
	v = defined(v)
	if m, ok := method(v, name); ok {
		return m
	}
	return item(v, name)
}

// item is "v[key]": an item first, then a method.
func item(v, key any) any {
	v, key = defined(v), defined(key)
	name, named := value.String(key)
	switch v := v.(type) {
	case *value.Dict:
		if found, ok := v.Lookup(hashable(key)); ok {
			return found
		}
	case Object:
		if found, ok := v.Attr(name); ok {
			return found
		}
	case *value.List, value.Tuple, string, *value.Text:
		if i, ok := integer(key); ok {
			items := iterate(v)
			if i < 0 {
				i += int64(len(items))
			}
			if i >= 0 && i < int64(len(items)) {
				return items[i]
			}
		}
	}
	if m, ok := method(v, name); named && ok {
		return m
	}
	return undefined{fmt.Sprintf("the %s has no %s", value.TypeName(v), value.Show(key))}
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
	var characters []any
	start := 0
	for end := range s + " " {
		if end > start {
			characters = append(characters, value.Substring(v, start, end))
		}
		start = end
	}
	return characters
}

// slice is "v[start:stop:step]".
func slice(v any, bounds []any) any {
	if _, ok := v.(*value.Dict); ok {
		fail("a dict cannot be sliced")
	}
	items, step := iterate(v), 1
	if bounds[2] != nil {
		step = max(-maxItems, min(maxItems, asInt(bounds[2])))
	}
	if step == 0 {
		fail("the step of a slice cannot be 0")
	}
	low, high := 0, len(items)
	ends := [2]int{low, high}
	if step < 0 {
		low, high = -1, len(items)-1
		ends = [2]int{high, low}
	}
	for i := range ends {
		if bounds[i] != nil {
			n := asInt(bounds[i])
			if n < 0 {
				n += len(items)
			}
			ends[i] = max(low, min(high, n))
		}
	}
	var picked []any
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
