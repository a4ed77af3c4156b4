package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
)

// This file has the operations on text that keep each mark on its own stretch. Offsets are in bytes.

// keepEmptyMarked marks an empty result of marked text, which YAML would otherwise read as None.
func keepEmptyMarked(result, from any) any {
	if t, marked := from.(*value.Text); marked && result == "" {
		return derive(result, t)
	}
	return result
}

func cut(v any, start, end int) any {
	if t, marked := v.(*value.Text); marked && start == end && len(t.Spans) > 0 {
		return value.Marked("", t.Spans[0].Mark&^value.Quoted)
	}
	return value.Substring(v, start, end)
}

// offset returns where a character begins, or the length of s.
func offset(s string, character int) int {
	for i := range s {
		character--
		if character < 0 {
			return i
		}
	}
	return len(s)
}

func characters(v any, start, end int) any {
	s := asString(v)
	return cut(v, offset(s, start), offset(s, end))
}

// mapStretches changes a text with a function that treats each character by itself.
func mapStretches(v any, f func(string) string) any {
	t, ok := v.(*value.Text)
	if !ok {
		return f(asString(v))
	}
	var b value.Builder
	for part, span := range t.Parts() {
		b.WriteSpan(f(part), value.Span{Mark: span.Mark &^ value.Quoted, Indent: span.Indent})
	}
	return b.Value()
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

// strip drops the given characters, or white space if they are nil, from the ends of a text.
func strip(v, chars any, left, right bool) any {
	s, drop := asString(v), isSpace
	if chars != nil {
		set := map[rune]bool{}
		for _, r := range asString(chars) {
			set[r] = true
		}
		drop = func(r rune) bool { return set[r] }
	}
	start := 0
	if right {
		s = strings.TrimRightFunc(s, drop)
	}
	if left {
		start = len(s) - len(strings.TrimLeftFunc(s, drop))
	}
	return cut(v, start, len(s))
}

// split cuts a text at a separator, or at runs of white space if that is nil. A limit that is not negative is the
// most cuts, which fromRight counts from the end.
func split(v, separator any, limit int, fromRight bool) *value.List {
	s, parts := asString(v), value.NewList()
	start, end := 0, len(s)
	for ; ; limit-- {
		if separator == nil && fromRight {
			end = len(strings.TrimRightFunc(s[:end], isSpace))
		} else if separator == nil {
			start = end - len(strings.TrimLeftFunc(s[start:], isSpace))
		}
		if separator == nil && start == end {
			break
		}
		at, width := findSeparator(s[start:end], separator, fromRight)
		if at < 0 || limit == 0 {
			parts.Items = append(parts.Items, cut(v, start, end))
			break
		}
		checkItems(len(parts.Items))
		if fromRight {
			parts.Items, end = append(parts.Items, cut(v, at+width, end)), at
		} else {
			parts.Items, start = append(parts.Items, cut(v, start, start+at)), start+at+width
		}
	}
	if fromRight {
		parts.Items = reversed(parts.Items)
	}
	return parts
}

func findSeparator(s string, separator any, last bool) (at, width int) {
	if separator == nil {
		at = strings.IndexFunc(s, isSpace)
		if last {
			at = strings.LastIndexFunc(s, isSpace)
		}
		_, width = utf8.DecodeRuneInString(s[max(at, 0):])
		return at, width
	}
	sep := asString(separator)
	if sep == "" {
		fail("the separator is empty")
	}
	if last {
		return strings.LastIndex(s, sep), len(sep)
	}
	return strings.Index(s, sep), len(sep)
}

func splitLines(v any, keepEnds bool) []any {
	var lines []any
	for s, start := asString(v), 0; start < len(s); {
		end, next := len(s), len(s)
		if i := strings.IndexAny(s[start:], "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029"); i >= 0 {
			_, width := utf8.DecodeRuneInString(s[start+i:])
			end, next = start+i, start+i+width
			if strings.HasPrefix(s[end:], "\r\n") {
				next++
			}
		}
		if keepEnds {
			end = next
		}
		checkItems(len(lines))
		lines, start = append(lines, cut(v, start, end)), next
	}
	return lines
}

func (r *run) join(items []any, separator any) any {
	var b value.Builder
	for i, item := range items {
		if i > 0 {
			write(&b, separator)
		}
		write(&b, r.text(item))
	}
	return b.Value()
}

// replace replaces the first count occurrences, or all if that is negative.
func replace(v, old, replacement any, count int) any {
	s, sought := asString(v), asString(old)
	if _, plain := v.(string); plain && value.Marks(replacement) == 0 {
		if found := strings.Count(s, sought); count < 0 || count > found {
			count = found
		}
		checkSize(len(s) + count*(len(asString(replacement))-len(sought)))
		return strings.Replace(s, sought, asString(replacement), count)
	}
	var b value.Builder
	copied := 0
	for from := 0; count != 0 && from <= len(s); count-- {
		i := strings.Index(s[from:], sought)
		if i < 0 {
			break
		}
		write(&b, value.Substring(v, copied, from+i), asText(replacement))
		copied = from + i + len(sought)
		from = copied
		if sought == "" {
			_, width := utf8.DecodeRuneInString(s[from:])
			from += max(1, width)
		}
	}
	write(&b, value.Substring(v, copied, len(s)))
	return b.Value()
}

// pad fills a text up to a width. Its alignment is one of "<>^", or "c" for str.center, which rounds another way.
func pad(v, fill any, width int, align byte) any {
	if length(asText(fill)) != 1 {
		fail("the fill must be one character")
	}
	missing := max(0, width) - length(v)
	if missing <= 0 {
		return v
	}
	left := 0
	switch align {
	case '>':
		left = missing
	case '^':
		left = missing / 2
	case 'c':
		left = missing/2 + missing&width&1
	}
	filler := func(count int) any { return derive(repeat(asString(fill), count), fill) }
	return concat(filler(left), v, filler(missing-left))
}

// indent puts a prefix after each line break. A marked stretch remembers that, so that YAML can take it off again.
func indent(v any, prefix string, blank bool) any {
	t, marked := v.(*value.Text)
	if !marked {
		t = &value.Text{S: strings.ReplaceAll(asString(v), "\r\n", "\n")}
	}
	checkSize(len(t.S) + strings.Count(t.S, "\n")*len(prefix))
	var b value.Builder
	at, spans := 0, t.Spans
	for part, span := range t.Parts() {
		var text strings.Builder
		for line := range strings.Lines(part) {
			text.WriteString(line)
			at += len(line)
			for len(spans) > 0 && spans[0].Start < at {
				spans = spans[1:]
			}
			// Event text is indented even where it leaves the line empty, or it could end the enclosing block.
			beforeEvent := len(spans) > 0 && spans[0].Start == at && spans[0].Mark&value.Event != 0
			if strings.HasSuffix(line, "\n") && (blank || beforeEvent || at < len(t.S) && t.S[at] != '\n') {
				text.WriteString(prefix)
			}
		}
		if text.Len() != len(part) {
			span.Mark &^= value.Quoted
			span.Indent += len(prefix) - len(strings.TrimLeft(prefix, " "))
		}
		b.WriteSpan(text.String(), span)
	}
	return b.Value()
}
