package jinja

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// method is one of Python's methods on a T, with its parameters as call.bind takes them.
type method[T any] struct {
	params string
	apply  func(T, *call) any
}

// boundMethod returns a method bound to its value.
func boundMethod(v any, name string) (builtin, bool) {
	switch receiver := v.(type) {
	case *value.Dict:
		return bind(dictMethods, name, receiver)
	case *value.List:
		return bind(listMethods, name, receiver)
	case value.Tuple:
		if name == "index" || name == "count" {
			return bind(listMethods, name, value.NewList(receiver...))
		}
	case string, *value.Text:
		if m, ok := stringMethods[name]; ok {
			return func(c *call) any {
				c.bind(name, m.params).weigh()
				return c.run.made(keepEmptyMarked(m.apply(c.run.made(v), c), v))
			}, true
		}
	}
	return nil, false
}

func bind[T any](table map[string]method[T], name string, receiver T) (builtin, bool) {
	m, ok := table[name]
	if !ok {
		return nil, false
	}
	return func(c *call) any { return m.apply(receiver, c.bind(name, m.params)) }, true
}

var dictMethods = map[string]method[*value.Dict]{
	"get": {"key default", func(d *value.Dict, c *call) any {
		v, ok := d.Lookup(c.run.key(c.arg(0)))
		if !ok {
			v, _ = c.given(1)
		}
		return v
	}},
	"keys":       {"", dictKeys},
	"values":     {"", dictValues},
	"items":      {"", dictItems},
	"iterkeys":   {"", dictKeys},
	"itervalues": {"", dictValues},
	"iteritems":  {"", dictItems},
	"copy":       {"", func(d *value.Dict, c *call) any { return c.run.made(d.Clone()) }},
	"update": {"other *", func(d *value.Dict, c *call) any {
		c.run.changing(d)
		d.Update(c.entries())
		checkItems(d.Len())
		return nil
	}},
	"setdefault": {"key default", func(d *value.Dict, c *call) any {
		key := c.run.key(c.arg(0))
		if v, _ := c.given(1); !d.Has(key) {
			checkItems(d.Len() + 1)
			c.run.changing(d)
			d.Set(key, v)
		}
		return d.Get(key)
	}},
	"pop": {"key default", func(d *value.Dict, c *call) any {
		c.run.charge(itemSize * d.Len())
		c.run.changing(d)
		v, ok := d.Delete(c.run.key(c.arg(0)))
		if !ok {
			if v, ok = c.given(1); !ok {
				defined(missing(d, c.arg(0)))
			}
		}
		return v
	}},
	"popitem": {"", func(d *value.Dict, c *call) any {
		if d.Len() == 0 {
			fail("the dict is empty")
		}
		last := d.Entries()[d.Len()-1]
		c.run.changing(d)
		d.Delete(last.Key)
		return value.Tuple{last.Key, last.Value}
	}},
	"clear": {"", func(d *value.Dict, c *call) any {
		c.run.changing(d)
		*d = value.Dict{}
		return nil
	}},
	"fromkeys": {"iterable value", func(_ *value.Dict, c *call) any {
		d := value.NewDict()
		for _, key := range iterate(c.run.made(c.arg(0))) {
			d.Set(c.run.key(key), c.or(1, nil))
		}
		return c.run.made(d)
	}},
}

func dictKeys(d *value.Dict, c *call) any { return c.run.made(value.NewList(d.Keys()...)) }

func dictValues(d *value.Dict, c *call) any {
	return c.run.made(mapItems(d.Entries(), func(e value.Entry) any { return e.Value }))
}

func dictItems(d *value.Dict, c *call) any {
	c.run.made(d)
	return mapItems(d.Entries(), func(e value.Entry) any { return value.Tuple{e.Key, e.Value} })
}

func mapItems[T any](items []T, f func(T) any) *value.List {
	list := &value.List{Items: make([]any, len(items))}
	for i, item := range items {
		list.Items[i] = f(item)
	}
	return list
}

// entries returns a new dict of the arguments, as Python's dict takes them: a dict or pairs, and then keywords.
func (c *call) entries() *value.Dict {
	d := value.NewDict()
	for _, arg := range c.args {
		if other, ok := c.run.made(arg).(*value.Dict); ok {
			d.Update(other)
			continue
		}
		for _, item := range iterate(arg) {
			if length(item) != 2 {
				fail("expected a dict, or pairs of a key and a value")
			}
			pair := iterate(item)
			d.Set(c.run.key(pair[0]), pair[1])
		}
	}
	d.Update(c.kwargs)
	c.run.made(d)
	return d
}

// changing makes a method that replaces a list's items and returns None.
func changing(params string, f func(items []any, c *call) []any) method[*value.List] {
	return method[*value.List]{params, func(l *value.List, c *call) any {
		c.run.changing(l)
		l.Items = f(l.Items, c)
		checkItems(len(l.Items))
		return nil
	}}
}

var listMethods = map[string]method[*value.List]{
	"append": changing("object", func(items []any, c *call) []any { return append(items, c.held(0)) }),
	"extend": changing("iterable", func(items []any, c *call) []any { return append(items, iterate(c.run.made(c.arg(0)))...) }),
	"clear":  changing("", func([]any, *call) []any { return nil }),
	"insert": changing("index object", func(items []any, c *call) []any {
		c.run.charge(len(items))
		return slices.Insert(items, clampIndex(asInt(c.arg(0)), len(items)), c.held(1))
	}),
	"remove": changing("value", func(items []any, c *call) []any {
		c.run.charge(len(items))
		i := c.position(items)
		return slices.Delete(items, i, i+1)
	}),
	"reverse": changing("", func(items []any, c *call) []any {
		c.run.charge(itemSize * len(items))
		slices.Reverse(items)
		return items
	}),
	"sort": changing("reverse", func(items []any, c *call) []any {
		c.run.weigh(value.Tuple(items))
		return c.run.sorted(items, func(v any) any { return v }, c.flag(0, false))
	}),
	"copy": {"", func(l *value.List, c *call) any { return c.run.made(value.NewList(slices.Clone(l.Items)...)) }},
	"index": {"value start stop", func(l *value.List, c *call) any {
		start, stop := clampIndex(c.number(1, 0), len(l.Items)), clampIndex(c.number(2, maxItems), len(l.Items))
		return int64(start + c.position(l.Items[start:max(start, stop)]))
	}},
	"count": {"value", func(l *value.List, c *call) any {
		return int64(len(keepItems(l.Items, func(item any) bool { return c.run.equal(c.arg(0), item) }).Items))
	}},
	"pop": {"index", func(l *value.List, c *call) any {
		v, ok := element(l, int64(c.number(0, -1)))
		if !ok {
			fail("the list has no item %d to pop", c.number(0, -1))
		}
		i := clampIndex(c.number(0, -1), len(l.Items))
		c.run.charge(len(l.Items) - i)
		c.run.changing(l)
		l.Items = slices.Delete(l.Items, i, i+1)
		return v
	}},
}

// position returns where the first argument is among some items.
func (c *call) position(items []any) int {
	i := c.run.index(items, c.arg(0))
	if i < 0 {
		fail("%s is not in the list", value.Show(c.run.whole(c.arg(0))))
	}
	return i
}

// clampIndex reads an index as a slice does: from the end if it is negative, and never out of range.
func clampIndex(i, count int) int {
	if i < 0 {
		i += count
	}
	return max(0, min(i, count))
}

func keepItems(items []any, keep func(any) bool) *value.List {
	kept := value.NewList()
	for _, item := range items {
		if keep(item) {
			kept.Items = append(kept.Items, item)
		}
	}
	return kept
}

// sorted returns the items in the order of their keys. Those with equal keys keep their order.
func (r *run) sorted(items []any, key func(any) any, reverse bool) []any {
	pairs := make([][2]any, len(items))
	for i, item := range items {
		pairs[i] = [2]any{key(item), item}
	}
	slices.SortStableFunc(pairs, func(a, b [2]any) int {
		r.step()
		if reverse {
			a, b = b, a
		}
		if a[0] == nil && b[0] == nil {
			return 0
		}
		return must(value.Compare(defined(a[0]), defined(b[0])))
	})
	return mapItems(pairs, func(pair [2]any) any { return pair[1] }).Items
}
