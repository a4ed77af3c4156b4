package value

import (
	"math"
	"slices"
	"strings"
)

// Share has d use like's own keys and values wherever it has the very same, marks, spelling and order included. Nobody
// else may have d yet, and neither may be changed afterwards. It reports whether the whole of d is the same as like.
func (d *Dict) Share(like *Dict) (same bool) {
	if d == nil || like == nil {
		return d == like
	}
	same = d.Len() == like.Len()
	for i := range d.entries {
		e := &d.entries[i]
		other, found := like.Entry(e.Key)
		sameKey := found && share(&e.Key, other.Key)
		same = found && share(&e.Value, other.Value) && sameKey && same && e.Raw == other.Raw && Equal(like.entries[i].Key, e.Key)
	}
	if slices.Equal(d.index, like.index) {
		d.index = like.index
	}
	return same
}

func share(v *any, like any) (same bool) {
	switch own := (*v).(type) {
	case *Dict:
		other, ok := like.(*Dict)
		same = ok && (own == other || own.Share(other))
	case *List:
		other, ok := like.(*List)
		same = ok && (own == other || own != nil && other != nil && shareItems(own.Items, other.Items))
	case *Text:
		other, ok := like.(*Text)
		same = ok && own.S == other.S && slices.Equal(own.Spans, other.Spans)
	case float64:
		other, ok := like.(float64)
		same = ok && math.Float64bits(own) == math.Float64bits(other)
	case nil, bool, int64:
		same = own == like
	case string:
		same = own == like
		if !same {
			*v = strings.Clone(own) // a decoded string is part of the whole encoding, and would keep it
		}
	}
	if same {
		*v = like
	}
	return same
}

func shareItems(items, like []any) (same bool) {
	same = len(items) == len(like)
	for i := range min(len(items), len(like)) {
		same = share(&items[i], like[i]) && same
	}
	return same
}
