package target

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/value"
)

// authored reports whether any of a target was written by its author, and not by an event.
func authored(tgt any) bool {
	text, ok := tgt.(*value.Text)
	if !ok {
		return true
	}
	for part, span := range text.Parts() {
		if span.Mark&value.Event == 0 && part != "" {
			return true
		}
	}
	return false
}

// syntax returns text, byte for byte, with what came from an event blotted out.
func syntax(text any) string {
	return escaped(text, func(s string) string { return strings.Repeat("x", len(s)) })
}

// escaped returns text with a function applied to what came from an event.
func escaped(text any, escape func(string) string) string {
	marked, ok := text.(*value.Text)
	if !ok {
		return value.Str(text)
	}
	var b strings.Builder
	for part, span := range marked.Parts() {
		if span.Mark&value.Event != 0 {
			part = escape(part)
		}
		b.WriteString(part)
	}
	return b.String()
}

// anchor returns what keeps a regular expression that ends in event text from matching all that begins with that text.
func anchor(text any) string {
	if visible := escaped(text, func(string) string { return "\x00" }); strings.HasSuffix(strings.TrimRight(visible, ")"), "\x00") {
		return `\Z`
	}
	return ""
}

func escapeGlob(s string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(s)
}

// split cuts text at the separators that its author wrote, and drops empty pieces.
func split(text any, isSeparator func(rune) bool) []any {
	var pieces []any
	visible := syntax(text)
	for start := 0; start < len(visible); {
		end := len(visible)
		if i := strings.IndexFunc(visible[start:], isSeparator); i >= 0 {
			end = start + i
		}
		if end > start {
			pieces = append(pieces, value.Substring(text, start, end))
		}
		_, size := utf8.DecodeRuneInString(visible[end:])
		start = end + size
	}
	return pieces
}

func words(text any) []any { return split(text, unicode.IsSpace) }
