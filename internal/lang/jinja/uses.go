package jinja

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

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
	// Name is empty for a function whose name is computed.
	Name string
	Line int
	// Args is nil unless brackets follow the name.
	Args *Written
}

// Written are the arguments of a call as far as its text tells: each is a constant, or else Computed.
type Written struct {
	Positional []any
	Keywords   *value.Dict
}

// Computed stands for a value that only a render knows.
type Computed struct{}

// Uses lists what the template names, whether or not a render would reach it. It leaves out what the templates that it
// imports name. The caller does not change the list.
func (t *Template) Uses() []Use { return t.uses }

// Lacking reports whether the use is of a filter or test that the engine does not have.
func (u Use) Lacking() bool { return u.Kind != UsesFunction && !standard().has(u.Kind, u.Name) }

// Misfit returns why a filter would refuse its arguments, or nil.
func (u Use) Misfit() (err error) {
	defer rescue(&err, nil)
	if u.Kind == UsesFilter && u.Args != nil && !u.Lacking() {
		(&call{args: u.Args.Positional, kwargs: u.Args.Keywords}).bind(u.Name, standard().filters[u.Name].params)
	}
	return nil
}

// Applied returns the filter or test that a filter such as map or select is told by name to apply.
func (u Use) Applied() (Use, bool) {
	applied, at := Use{Kind: UsesTest, Line: u.Line}, 0
	switch u.Name {
	case "map":
		applied.Kind = UsesFilter
	case "select", "reject":
	case "selectattr", "rejectattr":
		at = 1
	default:
		return applied, false
	}
	if u.Kind == UsesFilter && u.Args != nil && at < len(u.Args.Positional) {
		applied.Name, _ = u.Args.Positional[at].(string)
	}
	return applied, applied.Name != ""
}

func (l *library) has(kind UseKind, name string) bool {
	if kind == UsesFilter {
		return l.filters[name].apply != nil
	}
	return l.tests[name].holds != nil
}

// use reads the name of a filter or test.
func (p *parser) use(kind UseKind) string {
	u := Use{Kind: kind, Name: p.token.text, Line: p.token.line}
	name := p.name()
	p.addUse(u)
	return name
}

// addUse notes a use whose name has just been read. If brackets follow, the parser's next arguments are its own.
func (p *parser) addUse(u Use) {
	if p.token.is("(") {
		u.Args = &Written{}
		p.written = u.Args
	}
	p.uses = append(p.uses, u)
}

// noteArgument adds the argument that begins at the parser's token. W may be nil, and so may the keyword.
func (p *parser) noteArgument(w *Written, keyword any) {
	if w == nil {
		return
	}
	var v any = Computed{}
	switch t := p.token; {
	case !p.peek().is(",", ")"):
	case t.kind == tokenLiteral:
		v = t.literal
	case t.is("true", "True", "false", "False"):
		v = t.is("true", "True")
	case t.is("none", "None"):
		v = nil
	}
	if keyword == nil {
		w.Positional = append(w.Positional, v)
		return
	}
	if w.Keywords == nil {
		w.Keywords = value.NewDict()
	}
	w.Keywords.Put(value.Entry{Key: keyword, Value: v, Line: p.token.line})
}

// beginFunctionName returns a function's name with no part yet if the parser is at "salt", and else nil.
func (p *parser) beginFunctionName() *Use {
	if !p.token.is("salt") {
		return nil
	}
	return &Use{Kind: UsesFunction, Line: p.token.line}
}

// functionSubscript reads a subscript of "salt" or of one of its modules. The name that it returns is nil once it is
// whole or cannot be known.
func (p *parser) functionSubscript(e expression, u *Use) (expression, *Use) {
	switch next := p.peek(); {
	case p.token.is(".") && next.kind == tokenName:
		u.Name += next.text
	case p.token.is("[") && isString(next.literal) && strings.HasPrefix(strings.TrimLeft(p.lexer.text, " \t\n"), "]"):
		u.Name += asString(next.literal)
	default:
		p.uses = append(p.uses, Use{Kind: UsesFunction, Line: u.Line})
		return p.subscript(e), nil
	}
	e = p.subscript(e)
	if strings.Contains(u.Name, ".") {
		p.addUse(*u)
		return e, nil
	}
	u.Name += "."
	return e, u
}
