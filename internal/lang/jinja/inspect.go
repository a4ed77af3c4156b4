package jinja

import (
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// PartKind says what a stretch of a template's source is.
type PartKind int

// The kinds. The inside of a raw block is literal text.
const (
	Literal PartKind = iota
	Print
	Statement
)

// Part is a stretch of a template's source.
type Part struct {
	Kind PartKind
	// Source has the delimiters. Literal text keeps the white space that its neighbours would drop.
	Source string
	// Tag is a statement's first word.
	Tag  string
	Line int
	// Mark is that of the event text which an expression of an Outline may print.
	Mark value.Mark
}

// Parts divides a template, whether or not it compiles. It leaves out the comments.
func Parts(text string) (parts []Part) {
	l := &lexer{text: text, line: 1}
	add := func(kind PartKind, tag string, n int) {
		part := Part{Kind: kind, Tag: tag, Line: l.line}
		part.Source = l.take(n)
		parts = append(parts, part)
	}
	through := func(closer string) int {
		if end := strings.Index(l.text[2:], closer); end >= 0 {
			return end + 4
		}
		return len(l.text)
	}
	for l.text != "" {
		switch at := l.nextOpener(); {
		case at > 0:
			add(Literal, "", at)
		case l.text[1] == '#':
			l.take(through("#}"))
		case pattern().rawBegin.MatchString(l.text):
			l.take(through("%}"))
			if end := pattern().rawEnd.FindStringIndex(l.text); end != nil {
				add(Literal, "", end[0])
				l.take(end[1] - end[0])
			} else {
				add(Literal, "", len(l.text))
			}
		default:
			kind, closer := Statement, "%}"
			if l.text[1] == '{' {
				kind, closer = Print, "}}"
			}
			word, n, err := measureTag(l.text)
			if err != nil {
				n = through(closer)
			}
			if kind == Print {
				word = ""
			}
			add(kind, word, n)
		}
	}
	return parts
}

// measureTag returns the first word and the length of the tag that begins a text.
func measureTag(text string) (word string, n int, err error) {
	defer rescue(&err, nil)
	l := &lexer{text: text}
	l.open()
	t := l.next()
	word = t.text
	for t.kind != tokenEnd && t.kind != tokenEOF {
		t = l.next()
	}
	return word, len(strings.TrimRightFunc(text[:len(text)-len(l.text)], unicode.IsSpace)), nil
}

// Inspect returns what a template names and what is wrong with it. It goes on past a fault, by trying each tag alone.
func Inspect(name, text string) (uses []Use, faults []error) {
	whole, first := Compile(name, text)
	if first == nil {
		return whole.Uses(), nil
	}
	for _, part := range Parts(text) {
		alone, ok := part.alone()
		if !ok {
			continue
		}
		t, err := Compile(name, alone)
		if err != nil {
			fault := err.(*source.Error) //nolint:errorlint // Compile returns no other
			fault.Line += part.Line - 1
			faults = append(faults, fault)
			continue
		}
		for _, use := range t.Uses() {
			use.Line += part.Line - 1
			uses = append(uses, use)
		}
	}
	if faults == nil { // the tags are right, and do not fit together
		faults = []error{first}
	}
	return uses, faults
}

// Closer returns the tag that ends the block which a statement begins, or "".
func (p Part) Closer() string {
	switch p.Tag {
	case "if", "for", "with", "filter", "block", "profile", "autoescape", "macro", "call":
		return "end" + p.Tag
	case "load_yaml", "load_json", "load_text":
		return "endload"
	case "set":
		if at := strings.IndexAny(p.Source, "=|"); at < 0 || p.Source[at] == '|' {
			return "endset"
		}
	}
	return ""
}

// alone returns a template that has the part and what completes it, unless the part has no expression.
func (p Part) alone() (string, bool) {
	switch {
	case p.Kind == Literal, strings.HasPrefix(p.Tag, "end"), p.Tag == "else", p.Tag == "break", p.Tag == "continue":
		return "", false
	case p.Tag == "elif":
		return "{% if 0 %}" + p.Source + "{% endif %}", true
	case p.Closer() != "":
		return p.Source + "{% " + p.Closer() + " %}", true
	}
	return p.Source, true
}
