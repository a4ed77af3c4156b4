package jinja

import (
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/lang/value"
)

// recordFilters search and reshape lists and dicts of records.
func recordFilters() map[string]filter {
	return map[string]filter{
		"json_query":    {"expr", jsonQuery},
		"to_entries":    simply(toEntries),
		"from_entries":  {"", fromEntries},
		"mysql_to_dict": {"key", mysqlToDict},
		"xml":           {"", formatXML},
	}
}

func toEntries(v any) any {
	items, isList := value.Items(v)
	if !isList {
		return mapItems(asDict(v).Entries(), func(e value.Entry) any { return value.NewDict("key", e.Key, "value", e.Value) })
	}
	entries := value.NewList()
	for i, item := range items {
		entries.Items = append(entries.Items, value.NewDict("key", i, "value", item))
	}
	return entries
}

func fromEntries(v any, c *call) any {
	d := value.NewDict()
	for _, item := range iterate(v) {
		fields := map[string]any{}
		for name, field := range asDict(item).All() {
			fields[strings.ToLower(value.Str(name))] = field
		}
		if truth(fields["key"]) {
			d.Set(c.run.key(fields["key"]), fields["value"])
		} else if truth(fields["name"]) {
			d.Set(c.run.key(fields["name"]), fields["value"])
		}
	}
	return d
}

// mysqlToDict reads the lines of a table that the mysql client printed, and returns its rows by one column.
func mysqlToDict(v any, c *call) any {
	rows := value.NewDict()
	var headings []string
	for _, line := range iterate(v) {
		cells := strings.Split(asString(line), "|")
		if len(cells) < 2 || strings.HasPrefix(cells[0], "+") {
			continue
		}
		cells = cells[1 : len(cells)-1]
		if headings == nil {
			headings = cells
			continue
		} else if len(cells) < len(headings) {
			fail("the row %s has fewer than %d columns", value.Show(line), len(headings))
		}
		row := value.NewDict()
		for i, heading := range headings {
			row.Set(strings.TrimSpace(heading), toNumber(strings.TrimSpace(cells[i])))
		}
		if !row.Has(c.arg(0)) {
			fail("the table has no column %s", value.Show(c.arg(0)))
		}
		rows.Set(row.Get(c.arg(0)), row)
	}
	return derive(rows, v)
}

// formatXML writes a dict as a document. Below its one key, single values are attributes and the others elements.
func formatXML(v any, _ *call) any {
	root := asDict(v).Entries()
	if len(root) != 1 || isType[*value.List](root[0].Value) {
		fail("xml takes a dict with one key, which is the root element")
	}
	var b value.Builder
	write(&b, "<?xml version=\"1.0\" ?>\n")
	writeElement(&b, root[0].Key, root[0].Value, "")
	return derive(value.Str(b.Value()), v)
}

func writeElement(b *value.Builder, tag, content any, indent string) {
	if items, ok := value.Items(content); ok {
		for _, item := range items {
			writeElement(b, tag, item, indent)
		}
		return
	}
	write(b, indent, "<", xmlName(tag))
	d, isDict := content.(*value.Dict)
	var children []value.Entry
	for _, e := range d.Entries() {
		if !isCollection(e.Value) {
			write(b, " ", xmlName(e.Key), `="`, xmlText(e.Value), `"`)
		} else if isType[*value.Dict](e.Value) || truth(e.Value) {
			children = append(children, e)
		}
	}
	switch {
	case children != nil:
		write(b, ">\n")
		for _, child := range children {
			writeElement(b, child.Key, child.Value, indent+" ")
		}
		write(b, indent, "</", xmlName(tag), ">\n")
	case isDict || content == nil || value.Str(content) == "":
		write(b, "/>\n")
	default:
		write(b, ">", xmlText(content), "</", xmlName(tag), ">\n")
	}
}

func xmlName(v any) string {
	name := value.Str(v)
	isOther := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:", r)
	}
	if name == "" || strings.ContainsFunc(name, isOther) || strings.ContainsAny(name[:1], "-.0123456789") {
		fail("%s is not a name in XML", value.Show(v))
	}
	return name
}

func xmlText(v any) string {
	text := value.Str(v)
	for _, pair := range [][2]string{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {`"`, "&quot;"}} {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}
