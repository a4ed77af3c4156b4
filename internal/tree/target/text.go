package target

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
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

// regexpOf returns a regular expression in which event text stands for itself. Where an alternative ends in event text it
// has to match to the end, or it would select all that begins with that text.
func regexpOf(text any) string {
	marked, ok := text.(*value.Text)
	if !ok {
		return value.Str(text)
	}
	var b strings.Builder
	visible, at := syntax(text), 0
	// last is where the previous event text ended. Alternatives side by side share an answer, so a long list is read once.
	last, ends := -1, false
	for part, span := range marked.Parts() {
		at += len(part)
		if span.Mark&value.Event == 0 {
			b.WriteString(part)
			continue
		}
		b.WriteString(pyre.Escape(part))
		if last < 0 || visible[last:at-len(part)] != "|" || !strings.HasPrefix(visible[at:], "|") {
			ends = endsMatch(visible[at:])
		}
		last = at
		if ends {
			b.WriteString(`\Z`)
		}
	}
	return b.String()
}

// endsMatch reports whether the rest of a regular expression only closes groups and gives other alternatives.
func endsMatch(rest string) bool {
	// skipping is set inside another alternative, and depth counts the groups that were opened there.
	skipping, inSet, depth := false, false, 0
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case !skipping && c != '|' && c != ')':
			return false
		case c == '\\':
			i++
		case inSet, c == '[':
			inSet = c != ']'
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == ')':
			skipping = false
		case c == '|':
			skipping = true
		}
	}
	return true
}

func escapeGlob(s string) string {
	if glob.IsLiteral(s) {
		return s
	}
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
