package jinja

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// containerWalk finds the lists, dicts and scopes that values can reach.
type containerWalk struct {
	found map[any]bool
	// outside is the first scope that is not entered.
	outside *scope
	count   int
}

// add reports whether a value is of moderate size, and has nothing that belongs to one render, such as a function.
func (w *containerWalk) add(v any, depth int) bool {
	w.count++
	if depth > value.MaxDepth || w.count > maxItems {
		return false
	}
	switch v := v.(type) {
	case value.Tuple:
		return w.addAll(v, depth)
	case *value.List:
		return w.seen(v) || w.addAll(v.Items, depth)
	case *value.Dict:
		return w.seen(v) || !slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return !w.add(e.Key, depth+1) || !w.add(e.Value, depth+1) })
	case *sharedDict:
		return w.add(v.own, depth)
	case *namespace:
		return w.add(v.attributes, depth+1)
	case *macro:
		return w.add(v.scope, depth+1)
	case *module:
		return w.add(v.scope, depth+1)
	case *scope:
		return v == nil || v == w.outside || w.seen(v) || w.addAll(v.values, depth) && w.add(v.parent, depth+1)
	}
	return isPlain(v)
}

// isPlain reports whether a value can reach no other.
func isPlain(v any) bool {
	switch v.(type) {
	case nil, bool, int64, float64, string, *value.Text, undefined:
		return true
	}
	return false
}

func (w *containerWalk) addAll(items []any, depth int) bool {
	return !slices.ContainsFunc(items, func(item any) bool { return !w.add(item, depth+1) })
}

func (w *containerWalk) seen(container any) bool {
	seen := w.found[container]
	w.found[container] = true
	return seen
}

func (w *containerWalk) meets(others map[any]bool) bool {
	for container := range w.found {
		if others[container] {
			return true
		}
	}
	return false
}
