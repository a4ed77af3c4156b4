package jinja

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
)

// onText makes a filter that prints its input first.
func onText(params string, f func(text any, c *call) any) filter {
	return filter{params, func(v any, c *call) any { return f(c.run.text(v), c) }}
}

// rewriting makes a filter of a function on plain text. Its result carries the marks of all that went in.
func rewriting(params string, f func(s string, c *call) string) filter {
	return filter{params, func(v any, c *call) any { return c.derived(f(value.Str(v), c), v) }}
}

func textFilters() map[string]filter {
	return map[string]filter{
		"lower":      onText("", stringMethods["lower"].apply),
		"upper":      onText("", stringMethods["upper"].apply),
		"capitalize": onText("", stringMethods["capitalize"].apply),
		"trim":       onText("chars", stringMethods["strip"].apply),
		"title": rewriting("", func(s string, _ *call) string {
			return title(s, func(r rune) bool { return isSpace(r) || strings.ContainsRune("-({[<", r) })
		}),
		"center": onText("width", func(v any, c *call) any { return pad(v, " ", c.number(0, 80), 'c') }),
		"replace": onText("old new count", func(v any, c *call) any {
			return replace(v, c.run.text(c.arg(0)), c.run.text(c.arg(1)), c.number(2, -1))
		}),
		"format": onText("*", func(v any, c *call) any {
			if c.kwargs.Len() > 0 {
				return c.run.percent(v, c.kwargs)
			}
			return c.run.percent(v, value.Tuple(c.args))
		}),
		"indent":   {"width first blank", indentFilter},
		"truncate": onText("length killwords end leeway", truncateFilter),
		"wordwrap": rewriting("width break_long_words wrapstring break_on_hyphens", wordWrap),
		"wordcount": simply(func(v any) int64 {
			return int64(len(strings.FieldsFunc(value.Str(v), func(r rune) bool { return !inName(r) })))
		}),
		"contains_whitespace": simply(func(v any) bool { return strings.ContainsFunc(asString(v), isSpace) }),
		"to_bytes":            {"encoding errors", func(v any, c *call) any { return recode(asText(v), c) }},
		"to_snake_case":       rewriting("", snakeCase),
		"to_camelcase":        rewriting("uppercamel", camelCase),
		"path_join": {"*", func(v any, c *call) any {
			parts := []string{path.Clean(asString(v))}
			for _, part := range c.args {
				parts = append(parts, path.Clean(asString(part)))
			}
			return c.derived(path.Join(parts...), v)
		}},
		"regex_escape":              rewriting("", func(s string, _ *call) string { return pyre.Escape(s) }),
		"regex_search":              regexGroups((*pyre.Regexp).Search),
		"regex_match":               regexGroups((*pyre.Regexp).Match),
		"regex_replace":             {"rgx val ignorecase multiline", regexReplace},
		"check_whitelist_blacklist": {"whitelist blacklist", checkLists},
	}
}

func indentFilter(v any, c *call) any {
	prefix := c.or(0, int64(4))
	if !isString(prefix) {
		prefix = repeat(" ", asInt(prefix))
	}
	text := indent(asText(v), asString(prefix), c.flag(2, false))
	if c.flag(1, false) {
		text = concat(prefix, text)
	}
	if value.Marks(prefix) != 0 {
		return derive(text, prefix)
	}
	return text
}

func truncateFilter(v any, c *call) any {
	limit, end := c.number(0, 255), asText(c.or(2, "..."))
	if limit < length(end) {
		fail("the length of truncate must be at least %d", length(end))
	}
	if length(v)-c.number(3, 5) <= limit {
		return v
	}
	kept := characters(v, 0, limit-length(end))
	if !c.flag(1, false) {
		kept = split(kept, " ", 1, true).Items[0]
	}
	return concat(kept, end)
}

func wordWrap(s string, c *call) string {
	width := c.number(0, 79)
	if width < 1 {
		fail("the width of wordwrap must be at least 1")
	}
	var lines []any
	for _, paragraph := range splitLines(s, false) {
		lines = append(lines, wrap(chunks(asString(paragraph), c.flag(3, true)), width, c.flag(1, true))...)
		checkItems(len(lines))
	}
	return asString(c.run.join(lines, asText(c.or(2, "\n"))))
}

// chunks cuts a paragraph into words and runs of white space. A hyphen amid letters can end a word.
func chunks(paragraph string, atHyphens bool) [][]rune {
	var all [][]rune
	text, start := []rune(paragraph), 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isSpace(text[i]) != isSpace(text[i-1]) || atHyphens && text[i-1] == '-' && i > 2 && i+1 < len(text) &&
			!slices.ContainsFunc([]rune{text[i-3], text[i-2], text[i], text[i+1]}, func(r rune) bool { return !unicode.IsLetter(r) }) {
			checkItems(len(all))
			all, start = append(all, text[start:i]), i
		}
	}
	return all
}

// wrap fills lines with chunks. It returns at least one line.
func wrap(chunks [][]rune, width int, breakWords bool) []any {
	var lines []any
	for len(chunks) > 0 {
		if isSpace(chunks[0][0]) && lines != nil {
			chunks = chunks[1:]
			continue
		}
		var line []rune
		for len(chunks) > 0 && (len(line)+len(chunks[0]) <= width || line == nil && !breakWords) {
			line, chunks = append(line, chunks[0]...), chunks[1:]
		}
		if room := width - len(line); breakWords && len(chunks) > 0 && len(chunks[0]) > width {
			line, chunks[0] = append(line, chunks[0][:room]...), chunks[0][room:]
		}
		if text := strings.TrimRightFunc(string(line), isSpace); text != "" {
			checkItems(len(lines))
			lines = append(lines, text)
		}
	}
	if lines == nil {
		return []any{""}
	}
	return lines
}

func snakeCase(s string, _ *call) string {
	var b strings.Builder
	text := []rune(s)
	for i, r := range text {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(text[i-1]) || i+1 < len(text) && unicode.IsLower(text[i+1])) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

func camelCase(s string, c *call) string {
	var b strings.Builder
	first := !c.flag(0, false)
	for word := range strings.SplitSeq(s, "_") {
		if !first {
			word = capitalize(word)
		}
		b.WriteString(word)
		first = false
	}
	return b.String()
}

// regexp compiles the first argument, with the ignorecase and multiline arguments that begin at a position.
func (c *call) regexp(flagsAt int) *pyre.Regexp {
	var flags pyre.Flags
	if c.flag(flagsAt, false) {
		flags |= pyre.IgnoreCase
	}
	if c.flag(flagsAt+1, false) {
		flags |= pyre.Multiline
	}
	c.run.spend(callSteps)
	return must(pyre.Compile(asString(c.arg(0)), flags))
}

// group returns a group's text with its marks, or None if it took no part.
func group(v any, m *pyre.Match, number int) any {
	if start, end := m.Span(number); start >= 0 {
		return cut(v, start, end)
	}
	return nil
}

func regexGroups(find func(*pyre.Regexp, string) (*pyre.Match, error)) filter {
	return filter{"rgx ignorecase multiline", func(v any, c *call) any {
		re := c.regexp(1)
		m := must(find(re, asString(v)))
		if m == nil {
			return nil
		}
		groups := make(value.Tuple, re.Groups())
		for i := range groups {
			groups[i] = group(v, m, i+1)
		}
		return groups
	}}
}

func regexReplace(v any, c *call) any {
	re, s := c.regexp(2), asString(v)
	pieces := must(re.Template(asString(c.arg(1))))
	matches := must(re.FindAll(s, maxItems+1))
	checkItems(len(matches))
	var b value.Builder
	copied := 0
	for _, m := range matches {
		c.run.spend(callSteps + len(pieces))
		start, end := m.Span(0)
		write(&b, value.Substring(v, copied, start))
		for _, piece := range pieces {
			if piece.Group < 0 {
				write(&b, derive(piece.Text, c.arg(1)))
			} else if text := group(v, m, piece.Group); text != nil {
				write(&b, text)
			}
		}
		copied = end
	}
	write(&b, value.Substring(v, copied, len(s)))
	return b.Value()
}

// checkLists reports whether a name is on the first list, if there is one, and not on the second. Each entry is a glob
// or a regular expression.
func checkLists(v any, c *call) any {
	listed := func(list any) bool {
		return truth(list) && slices.ContainsFunc(iterate(asSequence(list)), func(entry any) bool {
			re, err := pyre.Compile("(?:"+asString(entry)+`)\Z`, 0)
			return glob.Match(asString(entry), asString(v)) || err == nil && must(re.Match(asString(v))) != nil
		})
	}
	return !listed(c.or(1, nil)) && (!c.flag(0, false) || listed(c.arg(0)))
}
