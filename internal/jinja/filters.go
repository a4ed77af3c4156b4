package jinja

import (
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/yaml"
)

type filter func(v any, c *call) any

func applyFilter(name string, v any, c *call) any {
	if name != "default" && name != "d" {
		v = defined(v)
	}
	return find("filter", name, filters)(v, c)
}

// onText makes a filter of a function on plain text. Its result carries the marks of what went in.
func onText(f func(string) string) filter {
	return func(v any, c *call) any { return c.derived(f(value.Str(v)), v) }
}

var filters = map[string]filter{
	"default": defaultFilter,
	"d":       defaultFilter,
	"length":  lengthFilter,
	"lower":   onText(strings.ToLower),
	"upper":   onText(strings.ToUpper),
	"string":  func(v any, _ *call) any { return stringOf(v) },
	"join":    joinFilter,
	"quote":   func(v any, _ *call) any { return value.ShellQuote(v) },
	"safe":    func(v any, _ *call) any { return value.Unmark(v, value.Event|value.Quoted) },
	"json": func(v any, _ *call) any {
		return value.Printed(value.JSON{SortKeys: true}.Format(v), value.Copy(v))
	},
	"yaml": func(v any, c *call) any {
		text := must(yaml.Style{Flow: truth(c.or(0, "flow_style", true)), SortKeys: true}.Format(v))
		return value.Printed(strings.TrimSpace(text), value.Copy(v))
	},
}

func defaultFilter(v any, c *call) any {
	if _, missing := v.(undefined); !missing && (!truth(c.or(1, "boolean", false)) || truth(v)) {
		return v
	}
	if fallback, ok := c.given(0, "default_value"); ok {
		return fallback
	}
	return ""
}

func lengthFilter(v any, _ *call) any {
	if s, ok := value.String(v); ok {
		return int64(utf8.RuneCountInString(s))
	}
	return int64(len(iterate(v)))
}

func stringOf(v any) any {
	if isString(v) {
		return v
	}
	return value.Marked(value.Repr(v), value.Marks(v)&^value.Quoted)
}

func joinFilter(v any, c *call) any {
	var parts []any
	for i, item := range iterate(v) {
		if i > 0 {
			parts = append(parts, c.or(0, "d", ""))
		}
		parts = append(parts, item)
	}
	return concat(parts...)
}
