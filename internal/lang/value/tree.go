package value

import (
	"slices"
	"strconv"
	"strings"
)

// MaxDepth is the deepest nesting of lists and dicts that is parsed, stored or sent.
const MaxDepth = 200

// walk calls visit for every key and scalar, once for each container even if containers are shared or cyclic.
func walk(v any, visit func(leaf any)) { (&walker{visit: visit}).walk(v) }

type walker struct {
	visit func(any)
	count int
	seen  map[any]bool
}

// again reports whether a container was met before. Small values, which are most, are walked without bookkeeping.
func (w *walker) again(container any) bool {
	w.count++
	if w.count < 64 {
		return false
	}
	if w.seen == nil {
		w.seen = map[any]bool{}
	}
	met := w.seen[container]
	w.seen[container] = true
	return met
}

func (w *walker) walk(v any) {
	switch v := v.(type) {
	case *Dict:
		if !w.again(v) {
			for _, e := range v.Entries() {
				w.walk(e.Key)
				w.walk(e.Value)
			}
		}
	case *List:
		if v != nil && !w.again(v) {
			for _, item := range v.Items {
				w.walk(item)
			}
		}
	case Tuple:
		for _, item := range v {
			w.walk(item)
		}
	default:
		w.visit(v)
	}
}

// MapLeaves returns a deep copy of v with f applied to every key and scalar. What lies below MaxDepth, as in a list
// that holds itself, becomes None.
func MapLeaves(v any, f func(leaf any) any) any { return mapLeaves(v, f, nil) }

func mapLeaves(v any, f func(any) any, path []any) any {
	switch v.(type) {
	case *Dict, *List:
		if len(path) > MaxDepth || slices.Contains(path, v) {
			return nil
		}
		path = append(path, v)
	}
	switch v := v.(type) {
	case *Dict:
		d := &Dict{entries: slices.Clone(v.Entries())}
		for i, e := range d.entries {
			d.entries[i].Key, d.entries[i].Value = mapLeaves(e.Key, f, path), mapLeaves(e.Value, f, path)
		}
		d.reindex()
		return d
	case *List, Tuple:
		from, _ := Items(v)
		items := make([]any, len(from))
		for i, item := range from {
			items[i] = mapLeaves(item, f, path)
		}
		if _, ok := v.(Tuple); ok {
			return Tuple(items)
		}
		return &List{Items: items}
	}
	return f(v)
}

// Copy returns a deep copy.
func Copy(v any) any { return MapLeaves(v, func(leaf any) any { return leaf }) }

// DeepCopy returns a deep copy, which is never nil.
func (d *Dict) DeepCopy() *Dict { return Copy(d).(*Dict) }

// Merge merges src into dst: dicts key by key, lists by adding the missing items if joinLists is set, and anything
// else by replacing it. Afterwards dst shares no list or dict with src.
func Merge(dst, src *Dict, joinLists bool) {
	for _, e := range src.Entries() {
		switch old := dst.Get(e.Key).(type) {
		case *Dict:
			if sub, ok := e.Value.(*Dict); ok {
				Merge(old, sub, joinLists)
				continue
			}
		case *List:
			if more, ok := e.Value.(*List); ok && joinLists {
				dst.Set(e.Key, joined(old, more))
				continue
			}
		}
		e.Value = Copy(e.Value)
		dst.Put(e)
	}
}

// joined returns a list with copies of the items that it lacks of another.
func joined(old, more *List) *List {
	items := slices.Clone(old.Items)
	for _, item := range more.Items {
		if !Contains(old.Items, item) {
			items = append(items, Copy(item))
		}
	}
	return &List{Items: items}
}

// Overlay returns what Merge would make of base, and changes neither. The result shares with both all that it can, so it is
// not to be changed.
func Overlay(base, over *Dict, joinLists bool) *Dict {
	merged := base.Clone()
	for _, e := range over.Entries() {
		old, _ := merged.Entry(e.Key)
		switch below := old.Value.(type) {
		case *Dict:
			if above, ok := e.Value.(*Dict); ok {
				e = old
				e.Value = Overlay(below, above, joinLists)
			}
		case *List:
			if more, ok := e.Value.(*List); ok && joinLists {
				e = Entry{Key: e.Key, Value: joined(below, more)}
			}
		}
		merged.Put(e)
	}
	return merged
}

// Traverse follows a path such as "users:0:name". A step into a list is an index, or a key of a dict in it.
func Traverse(v any, path, delimiter string) (any, bool) {
	for step := range strings.SplitSeq(path, delimiter) {
		var ok bool
		if v, ok = descend(v, step); !ok {
			return nil, false
		}
	}
	return v, true
}

func descend(v any, step string) (any, bool) {
	n, err := strconv.ParseInt(step, 10, 64)
	if d, ok := v.(*Dict); ok {
		if found, ok := d.Lookup(step); ok || err != nil {
			return found, ok
		}
		return d.Lookup(n)
	}
	items, _ := Items(v)
	for _, item := range items {
		if d, ok := item.(*Dict); ok {
			if found, ok := descend(d, step); ok {
				return found, true
			}
		}
	}
	if n < 0 {
		n += int64(len(items))
	}
	if err != nil || n < 0 || n >= int64(len(items)) {
		return nil, false
	}
	return items[n], true
}

// Repack turns a list of dicts, as SLS files write arguments, into one dict. A dict is returned as it is.
func Repack(v any) (*Dict, bool) {
	if d, ok := v.(*Dict); ok {
		return d, true
	}
	items, ok := Items(v)
	if !ok {
		return nil, false
	}
	packed := NewDict()
	for _, item := range items {
		d, ok := item.(*Dict)
		if !ok {
			return nil, false
		}
		packed.Update(d)
	}
	return packed, true
}

// Weight estimates the bytes of v when it is written out, counting a shared list or dict each time that it occurs. It
// stops early, with more than limit, once that is passed or v turns out to be nested more than MaxDepth deep.
func Weight(v any, limit int) int { return limit - weigh(v, limit, 0) }

// weigh returns what is left of a budget.
func weigh(v any, left, depth int) int {
	if depth > MaxDepth {
		return -1
	}
	left -= 8 + 2*depth
	switch v := v.(type) {
	case string:
		return left - len(v)
	case *Text:
		return left - len(v.S) - spanSize*len(v.Spans)
	case *Dict:
		for i := 0; i < v.Len() && left >= 0; i++ {
			left = weigh(v.entries[i].Value, weigh(v.entries[i].Key, left, depth+1), depth+1)
		}
	}
	items, _ := Items(v)
	for i := 0; i < len(items) && left >= 0; i++ {
		left = weigh(items[i], left, depth+1)
	}
	return left
}
