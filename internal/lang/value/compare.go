package value

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Equal is Python's ==. Marks play no part.
func Equal(a, b any) bool { return equal(a, b, 0) }

func equal(a, b any, depth int) bool {
	if depth > MaxDepth {
		return false
	}
	switch a := a.(type) {
	case string, *Text:
		x, _ := String(a)
		y, ok := String(b)
		return ok && x == y
	case int64, float64, bool:
		order, err := Compare(a, b)
		return err == nil && order == 0
	case *List, Tuple:
		x, _ := Items(a)
		y, _ := Items(b)
		if list, ok := a.(*List); ok && any(list) == b {
			return true
		}
		return reflect.TypeOf(a) == reflect.TypeOf(b) &&
			slices.EqualFunc(x, y, func(x, y any) bool { return equal(x, y, depth+1) })
	case *Dict:
		other, ok := b.(*Dict)
		return ok && (a == other || a.Len() == other.Len() && !slices.ContainsFunc(a.Entries(), func(e Entry) bool {
			v, ok := other.Lookup(e.Key)
			return !ok || !equal(e.Value, v, depth+1)
		}))
	}
	return (a == nil || reflect.TypeOf(a).Comparable()) && a == b
}

// Contains reports whether one of the items equals v.
func Contains(items []any, v any) bool {
	return slices.ContainsFunc(items, func(item any) bool { return Equal(item, v) })
}

// Compare orders two numbers, two strings or two sequences as Python does.
func Compare(a, b any) (int, error) { return compare(a, b, 0) }

func compare(a, b any, depth int) (int, error) {
	if x, ok := a.(int64); ok {
		if y, ok := b.(int64); ok {
			return cmp.Compare(x, y), nil
		}
	}
	if x, ok := Number(a); ok {
		if y, ok := Number(b); ok {
			return cmp.Compare(x, y), nil
		}
	}
	if x, ok := String(a); ok {
		if y, ok := String(b); ok {
			return strings.Compare(x, y), nil
		}
	}
	if x, ok := Items(a); ok && depth < MaxDepth {
		if y, ok := Items(b); ok {
			for i := range min(len(x), len(y)) {
				if !Equal(x[i], y[i]) {
					return compare(x[i], y[i], depth+1)
				}
			}
			return cmp.Compare(len(x), len(y)), nil
		}
	}
	return 0, fmt.Errorf("%s and %s cannot be ordered", TypeName(a), TypeName(b))
}

// Sorted returns the entries ordered by key. Keys of different types are ordered by their text.
func (d *Dict) Sorted() []Entry {
	return slices.SortedStableFunc(slices.Values(d.Entries()), func(a, b Entry) int {
		if order, err := Compare(a.Key, b.Key); err == nil {
			return order
		}
		return strings.Compare(Str(a.Key), Str(b.Key))
	})
}
