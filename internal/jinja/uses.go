package jinja

import "strings"

// UseKind says what a template names.
type UseKind string

// The kinds.
const (
	UsesFunction UseKind = "function"
	UsesFilter   UseKind = "filter"
	UsesTest     UseKind = "test"
)

// Use is a place where a template names a filter, a test, or a function as in salt['a.b'] or salt.a.b.
type Use struct {
	Kind UseKind
	Name string
	Line int
}

// Uses lists what the template names, whether or not a render would reach it. It leaves out names that are computed,
// and those in the templates that it imports. The caller does not change the list.
func (t *Template) Uses() []Use { return t.uses }

// Lacking reports whether the use is of a filter or test that the engine does not have.
func (u Use) Lacking() bool { return u.Kind != UsesFunction && !standard().has(u.Kind, u.Name) }

func (l *library) has(kind UseKind, name string) bool {
	if kind == UsesFilter {
		return l.filters[name].apply != nil
	}
	return l.tests[name].holds != nil
}

// use reads the name of a filter or test.
func (p *parser) use(kind UseKind) string {
	p.uses = append(p.uses, Use{kind, p.token.text, p.token.line})
	return p.name()
}

// beginFunctionName returns a function's name with no part yet if the parser is at "salt", and else nil.
func (p *parser) beginFunctionName() *Use {
	if !p.token.is("salt") {
		return nil
	}
	return &Use{Kind: UsesFunction, Line: p.token.line}
}

// extendFunctionName looks at the subscript that comes next. It returns nil once the name is whole or cannot be known.
func (p *parser) extendFunctionName(u *Use) *Use {
	if u == nil {
		return nil
	}
	switch next := p.peek(); {
	case p.token.is(".") && next.kind == tokenName:
		u.Name += next.text
	case p.token.is("[") && isString(next.literal) && strings.HasPrefix(strings.TrimLeft(p.lexer.text, " \t\n"), "]"):
		u.Name += asString(next.literal)
	default:
		return nil
	}
	if strings.Contains(u.Name, ".") {
		p.uses = append(p.uses, *u)
		return nil
	}
	u.Name += "."
	return u
}
