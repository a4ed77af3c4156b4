package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
)

// stringMethods are those of Python's str. Their receiver is a string or a *value.Text.
var stringMethods = map[string]method[any]{
	"lower":      {"", func(v any, _ *call) any { return mapStretches(v, strings.ToLower) }},
	"casefold":   {"", func(v any, _ *call) any { return mapStretches(v, casefold) }},
	"upper":      {"", func(v any, _ *call) any { return mapStretches(v, upper) }},
	"swapcase":   {"", func(v any, _ *call) any { return mapStretches(v, swapCase) }},
	"capitalize": {"", func(v any, _ *call) any { return derive(capitalize(asString(v)), v) }},
	"title": {"", func(v any, _ *call) any {
		return derive(title(asString(v), func(r rune) bool { return !isCased(r) }), v)
	}},
	"strip":  {"chars", func(v any, c *call) any { return strip(v, c.or(0, nil), true, true) }},
	"lstrip": {"chars", func(v any, c *call) any { return strip(v, c.or(0, nil), true, false) }},
	"rstrip": {"chars", func(v any, c *call) any { return strip(v, c.or(0, nil), false, true) }},
	"removeprefix": {"prefix", func(v any, c *call) any {
		s := asString(v)
		return cut(v, len(s)-len(strings.TrimPrefix(s, asString(c.arg(0)))), len(s))
	}},
	"removesuffix": {"suffix", func(v any, c *call) any {
		return cut(v, 0, len(strings.TrimSuffix(asString(v), asString(c.arg(0)))))
	}},
	"split":      {"sep maxsplit", func(v any, c *call) any { return split(v, c.or(0, nil), c.number(1, -1), false) }},
	"rsplit":     {"sep maxsplit", func(v any, c *call) any { return split(v, c.or(0, nil), c.number(1, -1), true) }},
	"splitlines": {"keepends", func(v any, c *call) any { return value.NewList(splitLines(v, c.flag(0, false))...) }},
	"partition":  {"sep", func(v any, c *call) any { return partition(v, asText(c.arg(0)), false) }},
	"rpartition": {"sep", func(v any, c *call) any { return partition(v, asText(c.arg(0)), true) }},
	"join":       {"iterable", func(v any, c *call) any { return c.run.join(mapItems(iterate(c.arg(0)), asText).Items, v) }},
	"replace":    {"old new count", func(v any, c *call) any { return replace(v, c.arg(0), c.arg(1), c.number(2, -1)) }},
	"format":     {"*", func(v any, c *call) any { return c.run.format(v, c.args, c.kwargs) }},
	"format_map": {"mapping", func(v any, c *call) any { return c.run.format(v, nil, asDict(c.arg(0))) }},
	"ljust":      padding('<'),
	"rjust":      padding('>'),
	"center":     padding('c'),
	"zfill": {"width", func(v any, c *call) any {
		s := asString(v)
		sign := min(1, len(s)-len(strings.TrimLeft(s, "+-")))
		return derive(s[:sign]+asString(pad(s[sign:], "0", max(0, asInt(c.arg(0)))-sign, '>')), v)
	}},
	"expandtabs": {"tabsize", func(v any, c *call) any { return derive(expandTabs(asString(v), c.number(0, 8)), v) }},
	"encode":     {"encoding errors", recode},
	"decode":     {"encoding errors", recode},
	"startswith": affix(strings.HasPrefix),
	"endswith":   affix(strings.HasSuffix),
	"find":       search(strings.Index, false),
	"rfind":      search(strings.LastIndex, false),
	"index":      search(strings.Index, true),
	"rindex":     search(strings.LastIndex, true),
	"count": {"sub start end", func(v any, c *call) any {
		s, _ := c.window(v)
		return int64(strings.Count(s, asString(c.arg(0))))
	}},
	"isalpha":     every(unicode.IsLetter, false),
	"isdigit":     every(unicode.IsDigit, false),
	"isdecimal":   every(unicode.IsDigit, false),
	"isnumeric":   every(unicode.IsNumber, false),
	"isalnum":     every(func(r rune) bool { return r != '_' && inName(r) }, false),
	"isspace":     every(isSpace, false),
	"isascii":     every(func(r rune) bool { return r < utf8.RuneSelf }, true),
	"isprintable": every(unicode.IsPrint, true),
	"islower":     {"", func(v any, _ *call) any { return isInCase(asString(v), strings.ToLower) }},
	"isupper":     {"", func(v any, _ *call) any { return isInCase(asString(v), upper) }},
	"istitle": {"", func(v any, _ *call) any {
		return isInCase(asString(v), func(s string) string { return title(s, func(r rune) bool { return !isCased(r) }) })
	}},
	"isidentifier": {"", func(v any, _ *call) any {
		s := asString(v)
		return s != "" && strings.TrimFunc(s, inName) == "" && strings.IndexFunc(s, unicode.IsNumber) != 0
	}},
}

func upper(s string) string { return strings.ToUpper(strings.ReplaceAll(s, "ß", "SS")) }

func casefold(s string) string { return strings.ToLower(upper(s)) }

func swapCase(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, s)
}

func isCased(r rune) bool { return unicode.IsUpper(r) || unicode.IsLower(r) }

func isInCase(s string, convert func(string) string) bool {
	return strings.ContainsFunc(s, isCased) && convert(s) == s
}

func capitalize(s string) string { return title(s, func(rune) bool { return false }) }

// title puts the first character and each one after a boundary in upper case, and the others in lower case.
func title(s string, boundary func(rune) bool) string {
	begins := true
	return strings.Map(func(r rune) rune {
		convert := unicode.ToLower
		if begins {
			convert = unicode.ToTitle
		}
		begins = boundary(r)
		return convert(r)
	}, s)
}

func partition(v, separator any, last bool) any {
	s := asString(v)
	at, width := findSeparator(s, separator, last)
	if at < 0 && last {
		at, width = 0, 0
	} else if at < 0 {
		at, width = len(s), 0
	}
	return value.Tuple{cut(v, 0, at), cut(v, at, at+width), cut(v, at+width, len(s))}
}

func padding(align byte) method[any] {
	return method[any]{"width fillchar", func(v any, c *call) any { return pad(v, c.or(1, " "), asInt(c.arg(0)), align) }}
}

func expandTabs(s string, width int) string {
	var b strings.Builder
	column := 0
	for _, r := range s {
		if r != '\t' {
			b.WriteRune(r)
			column++
			if r == '\n' || r == '\r' {
				column = 0
			}
		} else if width > 0 {
			b.WriteString(repeat(" ", width-column%width))
			checkSize(b.Len())
			column = 0
		}
	}
	return b.String()
}

// recode is encode and decode. Strings are bytes here, so there is nothing to convert.
func recode(v any, c *call) any {
	if name := c.or(0, "utf8"); !slices.Contains([]string{"utf8", "utf-8", "utf_8", "ascii"}, strings.ToLower(asString(name))) {
		fail("Natron lacks the encoding %s", value.Show(name))
	}
	return v
}

// window returns the part of a text between the second and third arguments, and the characters before it.
func (c *call) window(v any) (string, int) {
	s := asString(v)
	if len(c.args) < 2 && c.kwargs == nil {
		return s, 0
	}
	count := length(s)
	start, end := clampIndex(c.number(1, 0), count), clampIndex(c.number(2, count), count)
	return asString(characters(s, start, max(start, end))), start
}

func affix(has func(s, affix string) bool) method[any] {
	return method[any]{"affix start end", func(v any, c *call) any {
		s, _ := c.window(v)
		if choices, ok := c.arg(0).(value.Tuple); ok {
			return slices.ContainsFunc(choices, func(choice any) bool { return has(s, asString(choice)) })
		}
		return has(s, asString(c.arg(0)))
	}}
}

func search(index func(s, sub string) int, required bool) method[any] {
	return method[any]{"sub start end", func(v any, c *call) any {
		s, before := c.window(v)
		if at := index(s, asString(c.arg(0))); at >= 0 {
			return int64(before + length(s[:at]))
		} else if required {
			fail("%s is not in the string", value.Show(c.arg(0)))
		}
		return int64(-1)
	}}
}

func every(is func(rune) bool, ifEmpty bool) method[any] {
	return method[any]{"", func(v any, _ *call) any {
		s := asString(v)
		return (s != "" || ifEmpty) && strings.TrimLeftFunc(s, is) == ""
	}}
}
