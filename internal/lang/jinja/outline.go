package jinja

import "strings"

// Outline is what a template may write, found without running it. Every branch is there.
type Outline struct {
	// Main is the template's own output. Each fragment is that of a macro or of a block that is captured.
	Main      []Part
	Fragments [][]Part
	// Imports are the templates that it names with a constant.
	Imports []Import
}

// Import is a place where a template imports, includes or extends another.
type Import struct {
	Name string
	Line int
}

// OutlineOf returns the outline of a template, whether or not it compiles. FromEvent are the variables that hold event
// text.
func OutlineOf(text string, fromEvent ...string) (o Outline) {
	type stretch struct {
		parts  []Part
		closer string
	}
	open := []*stretch{{}}
	parts := Parts(text)
	if fromEvent != nil {
		markPrints(parts, text, fromEvent)
	}
	for _, part := range parts {
		if name, ok := part.imported(); ok {
			o.Imports = append(o.Imports, Import{name, part.Line})
		}
		s := open[len(open)-1]
		if len(open) > 1 && part.Tag == s.closer {
			open = open[:len(open)-1]
			if s.closer != "endload" {
				o.Fragments = append(o.Fragments, s.parts)
			}
			continue
		}
		s.parts = append(s.parts, part)
		if closer := part.Closer(); closer == "endmacro" || closer == "endset" || closer == "endload" || closer == "endcall" {
			open = append(open, &stretch{closer: closer})
		}
	}
	o.Main = open[0].parts
	return o
}

func markPrints(parts []Part, text string, fromEvent []string) {
	marks := printedMarks(text, fromEvent)
	for i := range parts {
		if parts[i].Kind == Print && len(marks) > 0 {
			parts[i].Mark, marks = marks[0], marks[1:]
		}
	}
}

// Prints reports whether the part writes something that only a render knows.
func (p Part) Prints() bool {
	return p.Kind == Print || p.Tag == "include" || p.Tag == "print" || p.Tag == "call"
}

// imported returns the template that a statement names, if that is a constant and has to exist.
func (p Part) imported() (name string, ok bool) {
	if !strings.HasPrefix(p.Tag, "import") && p.Tag != "from" && p.Tag != "include" && p.Tag != "extends" {
		return "", false
	}
	var fault error // Compile reports it
	defer rescue(&fault, nil)
	l := &lexer{text: p.Source}
	l.open()
	l.next()
	name, ok = l.next().literal.(string)
	after := l.next()
	return name, ok && (after.kind == tokenEnd || after.is("as", "import", "with", "without"))
}
