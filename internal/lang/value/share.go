package value

import (
	"math"
	"slices"
	"strings"
)

// Same reports whether nothing can tell a from b: types, marks, spelling and order count. b must not contain itself.
func Same(a, b any) bool {
	switch a := a.(type) {
	case *Dict:
		b, ok := b.(*Dict)
		return ok && slices.EqualFunc(a.Entries(), b.Entries(), func(a, b Entry) bool {
			return a.Raw == b.Raw && Same(a.Key, b.Key) && Same(a.Value, b.Value)
		})
	case *List:
		b, ok := b.(*List)
		return ok && (a == b || a != nil && b != nil && slices.EqualFunc(a.Items, b.Items, Same))
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, Same)
	case *Text:
		b, ok := b.(*Text)
		return ok && a.S == b.S && slices.Equal(a.Spans, b.Spans)
	case float64:
		b, ok := b.(float64)
		return ok && math.Float64bits(a) == math.Float64bits(b)
	case nil, bool, int64, string:
		return a == b
	}
	return false
}

// Share has d use like's own keys and values wherever it has the very same, marks, spelling and order included. Its other
// strings are copied, since a decoded one is part of the whole encoding, and would keep that. Nobody else may have d yet,
// and neither may be changed afterwards. It reports whether the whole of d is the same as like.
func (d *Dict) Share(like *Dict) (same bool) {
	if d == nil {
		return like == nil
	}
	same = like != nil && d.Len() == like.Len()
	for i := range d.entries {
		e := &d.entries[i]
		other, found := like.Entry(e.Key)
		sameKey, sameValue := share(&e.Key, other.Key), share(&e.Value, other.Value)
		same = same && found && sameKey && sameValue && e.Raw == other.Raw && Equal(like.entries[i].Key, e.Key)
		e.Raw = strings.Clone(e.Raw)
	}
	if like != nil && slices.Equal(d.index, like.index) {
		d.index = like.index
	}
	return same
}

func share(v *any, like any) (same bool) {
	switch own := (*v).(type) {
	case *Dict:
		other, ok := like.(*Dict)
		same = (own == other || own.Share(other)) && ok
	case *List:
		other, ok := like.(*List)
		items, _ := Items(other)
		same = (own == other || own != nil && shareItems(own.Items, items) && other != nil) && ok
	case *Text:
		if same = Same(own, like); !same {
			*v = &Text{S: strings.Clone(own.S), Spans: own.Spans}
		}
	case string:
		if same = own == like; !same {
			*v = strings.Clone(own)
		}
	case nil, bool, int64, float64:
		same = Same(own, like)
	}
	if same {
		*v = like
	}
	return same
}

func shareItems(items, like []any) (same bool) {
	same = len(items) == len(like)
	for i := range items {
		var other any
		if i < len(like) {
			other = like[i]
		}
		same = share(&items[i], other) && same
	}
	return same
}
