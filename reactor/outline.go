package reactor

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/value"
)

// outline is a template's text with its statements taken out, so that every branch is there, and with a marked
// stand-in for each expression. Lines keep their numbers.
type outline struct {
	text any
	// open is set if statements or whole lines of output may give the rendered text another shape.
	open           bool
	imports, calls []reference
}

type reference struct {
	name string
	line int
}

type outlinePatterns struct{ tag, literal, operand, harmless, binding, imported, called *regexp.Regexp }

var patterns = sync.OnceValue(func() outlinePatterns {
	const quoted = `'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`
	// An expression ends at the first }} that closes no map of its own.
	inner := quoted + `|[^{}]`
	for range 4 {
		inner = quoted + `|\{(?:` + inner + `)*\}|[^{}]`
	}
	return outlinePatterns{
		tag:     regexp.MustCompile(`(?s)\{#.*?#\}|\{%(?:` + quoted + `|.)*?%\}|\{\{(?:` + inner + `)*\}\}`),
		literal: regexp.MustCompile(quoted),
		// An operand is a name whose value reaches the result: not a subscript, an attribute or a condition.
		operand:  regexp.MustCompile(`(?:^|[~+%(,]|\b(?:or|else)\b)\s*(\w+)`),
		harmless: regexp.MustCompile(`\|\s*(?:safe|int|float|length|count|md5|sha\d+|base64_encode|urlencode)\b`),
		binding:  regexp.MustCompile(`(?s)^(?:set\s+([\w\s,]+?)\s*=|for\s+([\w\s,]+?)\s+in\b)(.*)`),
		imported: regexp.MustCompile(`^(?:import\w*|from|include|extends)\s+['"]([^'"]+)['"]\s*(?:as\b|import\b|with|$)`),
		called:   regexp.MustCompile(`\bsalt\[['"](\w+\.\w+)['"]\]\(|\bsalt\.(\w+\.\w+)\(`),
	}
})

func outlineOf(template string) outline {
	var o outline
	var out value.Builder
	fromEvent := []string{"data", "tag"}
	// skipTo is the statement that ends a block whose text is not output where it stands.
	var skipTo string
	at, line := 0, 1
	pass := func(text string, keep bool) {
		breaks := strings.Count(text, "\n")
		if line += breaks; !keep {
			text = strings.Repeat("\n", breaks)
		}
		out.WriteString(text)
	}
	for _, span := range patterns().tag.FindAllStringIndex(template, -1) {
		before, tag := template[at:span[0]], template[span[0]:span[1]]
		pass(before, skipTo == "")
		inside := strings.TrimSpace(strings.Trim(tag[2:len(tag)-2], "-+"))
		word, _, _ := strings.Cut(inside, " ")
		if tag[1] != '#' && skipTo != "endraw" {
			o.refer(inside, line)
		}
		switch at = span[1]; {
		case skipTo != "":
			if word == skipTo {
				skipTo = ""
			}
		case tag[1] == '{':
			if lead := template[strings.LastIndexByte(template[:span[0]], '\n')+1 : span[0]]; strings.TrimSpace(lead) == "" {
				o.open = true
			}
			out.WriteSpan("{{ "+strings.Join(strings.Fields(inside), " ")+" }}", value.Span{Mark: markOf(inside, fromEvent)})
		case tag[1] == '%':
			o.open = true
			if m := patterns().binding.FindStringSubmatch(inside); m != nil && markOf(m[3], fromEvent) == value.Event {
				fromEvent = append(fromEvent, strings.Fields(strings.ReplaceAll(m[1]+m[2], ",", " "))...)
			} else if word == "set" && m == nil && !strings.Contains(inside, "=") || word == "macro" || word == "raw" {
				skipTo = "end" + word
			} else if strings.HasPrefix(word, "load_") {
				skipTo = "endload"
			}
		}
		pass(tag, false)
	}
	pass(template[at:], true)
	o.text = out.Value()
	return o
}

func (o *outline) refer(inside string, line int) {
	if m := patterns().imported.FindStringSubmatch(inside); m != nil {
		o.imports = append(o.imports, reference{m[1], line})
	}
	for _, m := range patterns().called.FindAllStringSubmatch(inside, -1) {
		o.calls = append(o.calls, reference{m[1] + m[2], line})
	}
}

// markOf guesses whether an expression prints event text. One that does not is marked as merely quoted, which keeps
// the YAML parser out of it and offends no check.
func markOf(expression string, fromEvent []string) value.Mark {
	bare := patterns().literal.ReplaceAllString(strings.TrimSpace(expression), `""`)
	reaches := slices.ContainsFunc(patterns().operand.FindAllStringSubmatch(bare, -1), func(m []string) bool {
		return slices.Contains(fromEvent, m[1])
	})
	switch {
	case !reaches || patterns().harmless.MatchString(bare):
		return value.Quoted
	case strings.HasSuffix(strings.TrimSuffix(strings.ReplaceAll(bare, " ", ""), "()"), "|quote"):
		return value.Event | value.Quoted
	}
	return value.Event
}

// pieces returns the outline's top-level ids, each as a document with the same line numbers.
func (o *outline) pieces() []any {
	text := value.Str(o.text)
	var pieces []any
	start, end := 0, 0
	cut := func() {
		pieces = append(pieces, value.Concat(strings.Repeat("\n", strings.Count(text[:start], "\n")), value.Substring(o.text, start, end)))
		start = end
	}
	for line := range strings.Lines(text) {
		if end > start && !strings.ContainsAny(line[:1], " \t\n#-") {
			cut()
		}
		end += len(line)
	}
	cut()
	return pieces
}
