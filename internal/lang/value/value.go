// Package value is the data model that templates, SLS files, events, arguments and returns share.
//
// A value is one of nil, bool, int64, float64, string, *Text, *List, Tuple and *Dict. Lists and dicts are shared by
// reference, as in Python. A value that has been handed to another goroutine or to the log is never changed again.
package value

import (
	"fmt"
	"maps"
	"slices"
)

// List is a mutable sequence.
type List struct{ Items []any }

// Tuple is an immutable sequence. It is stored and serialised as a list.
type Tuple []any

// Box holds any value in a struct that is encoded for the log or the wire.
type Box struct{ V any }

// NewList returns a list of the given values.
func NewList(items ...any) *List { return &List{Items: items} }

// Strings returns a list of the given strings.
func Strings(items []string) *List {
	list := &List{Items: make([]any, len(items))}
	for i, s := range items {
		list.Items[i] = s
	}
	return list
}

// Items returns the elements of a list or tuple.
func Items(v any) ([]any, bool) {
	switch v := v.(type) {
	case *List:
		if v == nil {
			return nil, true
		}
		return v.Items, true
	case Tuple:
		return v, true
	}
	return nil, false
}

// String returns the bytes of a plain or marked string.
func String(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case *Text:
		return v.S, true
	}
	return "", false
}

// Number returns a bool, integer or float as a float.
func Number(v any) (float64, bool) {
	switch v := v.(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// From converts the Go types that functions commonly return into values. Anything else is returned unchanged.
func From(v any) any {
	switch v := v.(type) {
	case int:
		return int64(v)
	case uint64:
		return int64(v)
	case []byte:
		return string(v)
	case []string:
		return Strings(v)
	case []any:
		list := &List{Items: make([]any, len(v))}
		for i, item := range v {
			list.Items[i] = From(item)
		}
		return list
	case map[string]any:
		dict := NewDict()
		for _, key := range slices.Sorted(maps.Keys(v)) {
			dict.Set(key, From(v[key]))
		}
		return dict
	case *Dict:
		if v == nil {
			return NewDict()
		}
	case *List:
		if v == nil {
			return NewList()
		}
	}
	return v
}

// Truth reports whether Python counts the value as true.
func Truth(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case *Text:
		return v.S != ""
	case *Dict:
		return v.Len() > 0
	}
	items, ok := Items(v)
	return !ok || len(items) > 0
}

// TypeName names a value's type in messages.
func TypeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case bool:
		return "bool"
	case int64:
		return "int"
	case float64:
		return "float"
	case string, *Text:
		return "str"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case interface{ TypeName() string }:
		return v.TypeName()
	}
	return fmt.Sprintf("%T", v)
}
