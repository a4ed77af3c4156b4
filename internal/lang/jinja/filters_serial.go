package jinja

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// serialFilters write and read JSON and YAML. What they write of a marked value gives that value back in YAML.
func serialFilters() map[string]filter {
	loading := func(format string) filter {
		return filter{"", func(v any, c *call) any { return c.run.parseData(format, "the text of load_"+format, asText(v)) }}
	}
	quoting := func(double bool) filter {
		return onText("", func(v any, _ *call) any { return printed(yaml.Quote(asString(v), double), v) })
	}
	return map[string]filter{
		"json": {"sort_keys indent", func(v any, c *call) any {
			return printed(c.run.json(v, value.JSON{SortKeys: c.flag(0, true), Indent: c.number(1, 0)}), v)
		}},
		"tojson": {"indent sort_keys ensure_ascii separators", toJSON},
		"yaml":   {"flow_style", func(v any, c *call) any { return c.yaml(c.run.whole(v), true) }},
		"dict_to_sls_yaml_params": {"flow_style", func(v any, c *call) any {
			return c.yaml(mapItems(asDict(v).Entries(), func(e value.Entry) any { return value.NewDict(e.Key, e.Value) }), false)
		}},
		"yaml_dquote": quoting(true),
		"yaml_squote": quoting(false),
		"yaml_encode": {"", func(v any, c *call) any {
			if isString(v) {
				return quoting(true).apply(v, c)
			} else if isCollection(v) {
				fail("yaml_encode is for single values, and was given a %s; write | yaml", value.TypeName(v))
			}
			return yaml.Literal(v)
		}},
		"pprint":    simply(prettyPrinted),
		"python":    simply(prettyPrinted),
		"load_yaml": loading("yaml"),
		"load_json": loading("json"),
		"load_text": loading("text"),
	}
}

func (r *run) json(v any, layout value.JSON) string {
	checkSize(r.weigh(v) * max(1, min(layout.Indent, maxSize)/4))
	checkData(v)
	return layout.Format(v)
}

// checkData refuses a value that holds something JSON has no form for.
func checkData(v any) {
	switch v := defined(v).(type) {
	case nil, bool, int64, float64, string, *value.Text:
	case *value.Dict:
		for _, item := range v.All() {
			checkData(item)
		}
	case *value.List, value.Tuple:
		for _, item := range iterate(v) {
			checkData(item)
		}
	default:
		fail("a %s cannot be written as JSON", value.TypeName(v))
	}
}

func toJSON(v any, c *call) any {
	layout := value.JSON{Indent: c.number(0, 0), SortKeys: c.flag(1, false), ASCII: c.flag(2, true)}
	separators := asString(c.run.join(iterate(c.or(3, "")), ""))
	layout.Compact = separators == ",:"
	if !layout.Compact && !slices.Contains([]string{"", ", : ", ",: "}, separators) {
		fail("Natron lacks separators other than (',', ':') and (', ', ': ')")
	}
	text := c.run.json(v, layout)
	for _, pair := range [][2]string{{"<", `\u003c`}, {">", `\u003e`}, {"&", `\u0026`}, {"'", `\u0027`}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return printed(text, v)
}

// yaml writes a value. One with event text in it is a single marked stretch, since the event may have chosen its keys.
// Secrets are marked one by one, so the lines around them can join those of the template.
func (c *call) yaml(v any, flow bool) any {
	style := yaml.Style{Flow: c.flag(0, flow), SortKeys: true}
	if given, ok := c.given(0); ok && given == nil {
		style.FlowLeaves = true
	}
	text := must(style.Text(v))
	if value.Marks(v)&value.Event != 0 {
		return printed(value.Str(text), v)
	}
	return text
}

// parseData reads text as YAML or JSON. Marked stretches stay data, with two exceptions for text that is all marked:
// JSON is parsed, and so is YAML that is only secret. The results then have the marks.
func (r *run) parseData(format, file string, text any) any {
	if format == "text" {
		return text
	}
	r.charge(8 * size(text))
	parse := yaml.Parse
	if format == "json" {
		parse = yaml.ParseJSON
	}
	mark := value.Marks(text) &^ value.Quoted
	if !isOpaque(text) || format == "yaml" && mark&value.Event != 0 {
		return r.whole(must(parse(file, text)))
	}
	data, err := parse(file, value.Str(text))
	if err != nil && mark&value.Secret != 0 {
		fail("%s is secret, and is not valid %s", file, strings.ToUpper(format))
	}
	return value.MarkAll(r.whole(must(data, err)), mark)
}

// isOpaque reports whether all of a text but its white space is marked, and none of it was printed from a value.
func isOpaque(v any) bool {
	t, ok := v.(*value.Text)
	if !ok {
		return false
	}
	for part, span := range t.Parts() {
		if span.Value != nil || span.Mark == 0 && strings.TrimSpace(part) != "" {
			return false
		}
	}
	return true
}

func prettyPrinted(v any) any {
	var b value.Builder
	pretty(&b, sortKeys(v), 0, 0)
	return printed(asString(b.Value()), v)
}

func sortKeys(v any) any {
	if items, ok := value.Items(v); ok {
		return like(v, mapItems(items, sortKeys).Items)
	}
	d, ok := v.(*value.Dict)
	if !ok {
		return v
	}
	sorted := value.NewDict()
	for _, e := range d.Sorted() {
		sorted.Set(e.Key, sortKeys(e.Value))
	}
	return sorted
}

// pretty is Python's pprint: what does not fit in 80 columns, with what must follow it, takes a line for each item.
func pretty(b *value.Builder, v any, column, following int) {
	const width = 80
	line := value.Repr(v)
	if !isCollection(v) || column+length(line)+following <= width {
		write(b, line)
		return
	}
	write(b, line[:1])
	items := iterate(v)
	for i, item := range items {
		inner, after := column+1, 1
		if i > 0 {
			write(b, ",\n", repeat(" ", inner))
		}
		if i == len(items)-1 {
			after += following
		}
		if d, ok := v.(*value.Dict); ok {
			key := value.Repr(item) + ": "
			write(b, key)
			item, inner = d.Get(item), inner+length(key)
		}
		pretty(b, item, inner, after)
	}
	if isType[value.Tuple](v) && len(items) == 1 {
		write(b, ",")
	}
	write(b, line[len(line)-1:])
}
