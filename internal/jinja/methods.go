package jinja

import (
	"strings"

	"github.com/natronhq/natron/internal/value"
)

// method returns a Python method bound to its value.
func method(v any, name string) (builtin, bool) {
	switch v := v.(type) {
	case *value.Dict:
		return bind(dictMethods, name, v)
	case *value.List:
		return bind(listMethods, name, v)
	case string, *value.Text:
		return bind(stringMethods, name, v)
	}
	return nil, false
}

func bind[T any](table map[string]func(T, *call) any, name string, receiver T) (builtin, bool) {
	m, ok := table[name]
	if !ok {
		return nil, false
	}
	return func(c *call) any { return m(receiver, c) }, true
}

var dictMethods = map[string]func(*value.Dict, *call) any{
	"get": func(d *value.Dict, c *call) any {
		v, ok := d.Lookup(hashable(c.arg(0, "key")))
		if !ok {
			v, _ = c.given(1, "default")
		}
		return v
	},
	"keys": func(d *value.Dict, _ *call) any { return value.NewList(d.Keys()...) },
	"items": func(d *value.Dict, _ *call) any {
		pairs := value.NewList()
		for key, v := range d.All() {
			pairs.Items = append(pairs.Items, value.Tuple{key, v})
		}
		return pairs
	},
	"update": func(d *value.Dict, c *call) any {
		d.Update(asDict(c.or(0, "", value.NewDict())))
		d.Update(c.kwargs)
		return nil
	},
}

var listMethods = map[string]func(*value.List, *call) any{
	"append": func(l *value.List, c *call) any {
		checkItems(len(l.Items) + 1)
		l.Items = append(l.Items, c.arg(0, "object"))
		return nil
	},
}

var stringMethods = map[string]func(any, *call) any{
	"startswith": func(v any, c *call) any { return strings.HasPrefix(asString(v), asString(c.arg(0, "prefix"))) },
	"split": func(v any, c *call) any {
		if separator := c.or(0, "sep", nil); separator != nil {
			limit := asInt(c.or(1, "maxsplit", int64(-2)))
			return c.derived(strings.SplitN(asString(v), asString(separator), limit+1), v)
		}
		return c.derived(strings.Fields(asString(v)), v)
	},
}
