package jinja

import (
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

type signature struct {
	name     string
	params   []string
	defaults []expression // nil where there is none
	body     statement
	used     map[string]bool
}

type macro struct {
	*signature
	file  string
	scope *scope
}

func (*macro) TypeName() string { return "macro" }

func (m *macro) Attr(name string) (any, bool) {
	return value.NewDict("name", m.name, "arguments", value.Tuple(value.Strings(m.params).Items),
		"caller", m.used["caller"], "catch_varargs", m.used["varargs"], "catch_kwargs", m.used["kwargs"]).Lookup(name)
}

func (p *parser) parameters(name string) *signature {
	sig := &signature{name: name}
	if p.accept("(") {
		p.commaList(")", func() {
			var fallback expression
			sig.params = append(sig.params, p.name())
			if p.accept("=") {
				fallback = p.expression()
			}
			sig.defaults = append(sig.defaults, fallback)
		})
	}
	return sig
}

func (p *parser) macroBody(sig *signature, end string) {
	outer := p.used
	p.used = map[string]bool{}
	sig.body, sig.used = p.block(end), p.used
	maps.Copy(outer, p.used)
	p.used = outer
}

func (p *parser) macroTag() statement {
	sig := p.parameters(p.name())
	p.macroBody(sig, "endmacro")
	return simple(func(r *run, s *scope) { s.set(sig.name, &macro{sig, r.file, s}) })
}

func (p *parser) callTag() statement {
	sig := p.parameters("caller")
	callee := p.primary()
	for !p.token.is("(") {
		p.link()
		callee = p.subscript(callee)
	}
	args := p.arguments()
	p.macroBody(sig, "endcall")
	return simple(func(r *run, s *scope) {
		c := args(r, s)
		c.kwargs = c.kwargs.Clone()
		c.kwargs.Set("caller", &macro{sig, r.file, s})
		r.print(invoke(callee(r, s), c))
	})
}

func (m *macro) call(c *call) (text any) {
	inner := &scope{parent: m.scope}
	extra := c.kwargs.Clone()
	for i, name := range m.params {
		v, given := extra.Delete(name)
		switch {
		case i < len(c.args) && given:
			fail("the macro %s got two values for %s", m.name, name)
		case i < len(c.args):
			v = c.args[i]
		case given:
		case m.defaults[i] != nil:
			c.run.nested(m.file, func() { v = m.defaults[i](c.run, inner) })
		default:
			v = undefined{"the macro " + m.name + " was called without " + name}
		}
		inner.set(name, v)
	}
	if caller, ok := extra.Delete("caller"); ok {
		inner.set("caller", caller)
	}
	more := c.args[min(len(m.params), len(c.args)):]
	if m.used["varargs"] && !slices.Contains(m.params, "varargs") {
		inner.set("varargs", value.Tuple(more))
	} else if len(more) > 0 {
		fail("the macro %s takes at most %d arguments", m.name, len(m.params))
	}
	if m.used["kwargs"] && !slices.Contains(m.params, "kwargs") {
		inner.set("kwargs", extra)
	} else if extra.Len() > 0 {
		fail("the macro %s has no argument %s", m.name, value.Show(extra.Keys()[0]))
	}
	c.run.nested(m.file, func() { text = c.run.capture(m.body, inner) })
	return text
}
