package yaml

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Quote returns s as a scalar in single or double quotes, with no line folded.
func Quote(s string, double bool) string {
	e := emitter{Style: Style{ASCII: true, Width: math.MaxInt}}
	if double {
		e.text(s, `"`, 0, false)
	} else {
		e.text(s, "'", 0, false)
	}
	return e.out.String()
}

func (e *emitter) needsEscape(r rune) bool {
	return r < ' ' && r != '\n' || r > '~' && (e.ASCII || r < 0xa0 || r > 0xfffd || r == 0x2028 || r == 0x2029 || r == 0xfeff)
}

// quoteFor returns the quote that a string needs, or "".
func (e *emitter) quoteFor(s string, at place) string {
	has := func(part string) bool { return strings.Contains(s, part) }
	switch {
	case strings.ContainsFunc(s, e.needsEscape) || has(" \n") || has("\n "):
		return `"`
	case !readsAsText(s) || strings.ContainsAny(s[:1], " #,[]{}&*!|>'\"%@`") || strings.ContainsAny(s[len(s)-1:], " :"),
		has("\n") || has(": ") || has(" #") || at.inFlow && strings.ContainsAny(s, ",?[]{}:"),
		slices.Contains([]string{"-", "?", "- ", "? "}, s[:min(2, len(s))]),
		strings.HasPrefix(s, "---") || strings.HasPrefix(s, "..."):
		return "'"
	}
	return ""
}

var otherTypes = lazyRegexp(`^(\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?([Tt]| +)\d\d?:\d\d:\d\d(\.\d*)?( *(Z|[-+]\d\d?(:\d\d)?))?|` +
	`[-+]?([1-9][\d_]*(:[0-5]?\d)+|\d[\d_]*(:[0-5]?\d)+\.[\d_]*))$`)

// readsAsText reports whether every YAML 1.1 reader takes s for a string when it has no quotes.
func readsAsText(s string) bool {
	if _, text := resolve(s).(string); !text || s == "<<" || s == "=" {
		return false
	}
	return !strings.Contains("0123456789+-", s[:1]) || !integer().MatchString(s) && !otherTypes().MatchString(s)
}

// text writes a string. A space past the width becomes a line break, which a reader turns back into a space.
func (e *emitter) text(s, quote string, indent int, fold bool) {
	e.write(quote)
	for i, r := range s {
		spaceNext := strings.HasPrefix(s[i+1:], " ")
		switch {
		case r == ' ' && fold && e.column > e.Width && i > 0 && i < len(s)-1 && s[i-1] != ' ' && (quote == `"` || !spaceNext):
			e.moveTo(indent)
			if spaceNext {
				e.write(`\`)
			}
		case quote == `"` && (r == '\n' || r == '"' || r == '\\' || e.needsEscape(r)):
			e.write(escapeRune(r))
		case r == '\n':
			if i == 0 || s[i-1] != '\n' {
				e.lineBreak()
			}
			e.lineBreak()
			if !strings.HasPrefix(s[i+1:], "\n") {
				e.moveTo(indent)
			}
		case r == '\'' && quote == "'":
			e.write("''")
		default:
			e.write(string(r))
		}
	}
	e.write(quote)
}

func escapeRune(r rune) string {
	switch i := slices.Index([]rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029"), r); {
	case i >= 0:
		return `\` + `0abtnvfre"\N_LP`[i:i+1]
	case r < 0x100:
		return fmt.Sprintf(`\x%02X`, r)
	case r < 0x10000:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}
