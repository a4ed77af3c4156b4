package yaml

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
)

// Style describes a layout of YAML text. The zero value is block style in the dicts' own order.
//
// The text is laid out as Salt's is, down to quotes and line folding, so that a file which Salt wrote does not change.
// The YAML library cannot be set to do that.
type Style struct {
	Flow bool
	// FlowLeaves puts only those lists and dicts in brackets that hold no others.
	FlowLeaves bool
	SortKeys   bool
	// ASCII escapes every other character.
	ASCII bool
	// Indent is from 2 to 9, and 2 if it is anything else. Width, the column after which lines fold, is 80 if it is 0.
	Indent, Width int
}

// Format returns v as YAML text without marks, ending in a line break. Parse reads it back as v.
func (s Style) Format(v any) (string, error) {
	text, err := s.Text(v)
	return value.Str(text) + "\n", err
}

// Text returns v as YAML text with no line break at its end. Each marked string is a marked stretch of it.
func (s Style) Text(v any) (any, error) {
	if value.Depth(v) > value.MaxDepth {
		return "", fmt.Errorf("lists and dicts are nested more than %d deep", value.MaxDepth)
	}
	if s.Indent < 2 || s.Indent > 9 {
		s.Indent = 2
	}
	s.Width = cmp.Or(s.Width, 80)
	if s.Width < 0 {
		s.Width = math.MaxInt
	}
	e := emitter{Style: s, spaced: true, leading: true}
	e.node(v, place{indent: -1})
	if e.out.Len() > maxText {
		return "", fmt.Errorf("the YAML would be larger than %d MiB", maxText>>20)
	}
	if e.spans == nil {
		return e.out.String(), nil
	}
	return &value.Text{S: e.out.String(), Spans: e.spans}, nil
}

const maxText = 256 << 20

type emitter struct {
	Style
	out     strings.Builder
	spans   []value.Span
	column  int
	spaced  bool // what comes next needs no space before it
	leading bool // the line holds only indentation and dashes
}

// place is where a node stands.
type place struct {
	indent                 int // of the enclosing collection, or -1
	inFlow, inMap, bareKey bool
}

func (e *emitter) write(s string) {
	e.out.WriteString(s)
	e.column += utf8.RuneCountInString(s)
	e.spaced, e.leading = false, false
}

func (e *emitter) word(s string) {
	if !e.spaced {
		e.write(" ")
	}
	e.write(s)
}

func (e *emitter) lineBreak() {
	e.out.WriteByte('\n')
	e.column, e.spaced, e.leading = 0, true, true
}

// moveTo goes to a column, on a new line if this one is in use.
func (e *emitter) moveTo(indent int) {
	if e.out.Len() > maxText {
		return // indentation is what can make the text far larger than the value
	}
	if !e.leading || e.column > indent || e.column == indent && !e.spaced {
		e.lineBreak()
	}
	e.write(strings.Repeat(" ", indent-e.column))
	e.spaced, e.leading = true, true
}

// bullet starts a line with an indicator, which a collection may follow on the same line.
func (e *emitter) bullet(indicator string, indent int) {
	e.moveTo(indent)
	e.write(indicator)
	e.leading = true
}

func isCollection(v any) bool {
	_, isList := value.Items(v)
	_, isDict := v.(*value.Dict)
	return isList || isDict
}

func (e *emitter) node(v any, at place) {
	inner := max(at.indent, 0) + e.Indent
	if !isCollection(v) {
		e.scalar(v, at, inner)
		return
	}
	items, _ := value.Items(v)
	d, isDict := v.(*value.Dict)
	entries := d.Entries()
	if e.SortKeys && isDict {
		entries = d.Sorted()
	}
	if at.inFlow || e.Flow || len(items)+len(entries) == 0 || e.FlowLeaves && !slices.ContainsFunc(items, isCollection) &&
		!slices.ContainsFunc(entries, func(entry value.Entry) bool { return isCollection(entry.Value) }) {
		e.flow(items, entries, isDict, inner)
		return
	}
	if at.indent < 0 || !isDict && at.inMap && !e.leading {
		inner -= e.Indent
	}
	for _, item := range items {
		e.bullet("-", inner)
		e.node(item, place{indent: inner})
	}
	for _, entry := range entries {
		if isBareKey(entry.Key) {
			e.moveTo(inner)
			e.node(entry.Key, place{indent: inner, bareKey: true})
			e.write(":")
		} else {
			e.bullet("?", inner)
			e.node(entry.Key, place{indent: inner})
			e.bullet(":", inner)
		}
		e.node(entry.Value, place{indent: inner, inMap: true})
	}
}

func (e *emitter) flow(items []any, entries []value.Entry, isDict bool, indent int) {
	brackets, at := "[]", place{indent: indent, inFlow: true}
	if isDict {
		brackets = "{}"
	}
	e.word(brackets[:1])
	e.spaced = true
	for i := range len(items) + len(entries) {
		if i > 0 {
			e.write(",")
		}
		if e.column > e.Width {
			e.moveTo(indent)
		}
		if !isDict {
			e.node(items[i], at)
			continue
		}
		if key := entries[i].Key; isBareKey(key) {
			e.node(key, place{indent: indent, inFlow: true, bareKey: true})
			e.write(":")
		} else {
			e.word("?")
			e.node(key, at)
			if e.column > e.Width {
				e.moveTo(indent)
			}
			e.word(":")
		}
		e.node(entries[i].Value, at)
	}
	e.write(brackets[1:])
}

func isBareKey(key any) bool {
	s, _ := value.String(key)
	return !isCollection(key) && len(s) <= 128 && !strings.ContainsAny(s, "\n\r\u0085\u2028\u2029")
}

func (e *emitter) scalar(v any, at place, indent int) {
	e.word("")
	s, isString := value.String(v)
	start := e.out.Len()
	switch {
	case !isString:
		e.write(Literal(v))
	case !utf8.ValidString(s):
		e.write(`!!binary "` + base64.StdEncoding.EncodeToString([]byte(s)) + `"`)
	default:
		e.text(s, e.quoteFor(s, at), indent, !at.bareKey)
	}
	if printed, ok := value.Printed("", v).(*value.Text); ok {
		printed.Spans[0].Start, printed.Spans[0].End = start, e.out.Len()
		e.spans = append(e.spans, printed.Spans[0])
	}
}

// Literal returns None, a bool or a number as YAML. Anything else is NULL.
func Literal(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool, int64:
		return strings.ToLower(value.Repr(v))
	case float64:
		s := value.Repr(v)
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return s[:len(s)-3] + "." + s[len(s)-3:]
		} else if !strings.Contains(s, ".") {
			return strings.Replace(s, "e", ".0e", 1)
		}
		return s
	}
	return "NULL"
}
