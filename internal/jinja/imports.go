package jinja

import (
	"errors"
	"io/fs"

	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/yaml"
)

// load returns the first of the named templates that exists.
func (r *run) load(names any, ignoreMissing bool) *Template {
	r.step()
	if r.env.Load == nil {
		fail("this template cannot import or include others")
	}
	choices, ok := value.Items(defined(names))
	if !ok {
		choices = []any{names}
	}
	for i, name := range choices {
		resolved, text, err := r.env.Load(value.Str(defined(name)), r.file)
		if errors.Is(err, fs.ErrNotExist) && (ignoreMissing || i < len(choices)-1) {
			continue
		}
		must(0, err)
		return must(Compile(resolved, text))
	}
	if !ignoreMissing {
		fail("the list of templates is empty")
	}
	return nil
}

// context reads "with context" or "without context". It returns what picks the scope that the other template sees.
func (p *parser) context(with bool) func(*scope) *scope {
	if p.token.is("with", "without") && p.peek().is("context") {
		with = p.advance().text == "with"
		p.advance()
	}
	return func(s *scope) *scope {
		if with {
			return &scope{parent: s}
		}
		return &scope{}
	}
}

// module runs a template in a scope of its own, and returns what it wrote.
func (r *run) module(t *Template, s *scope) (text any) {
	r.nested(t.name, func() { text = r.capture(t.body, s) })
	return text
}

func (p *parser) includeTag() statement {
	name := p.expression()
	ignoreMissing := p.accept("ignore")
	if ignoreMissing {
		p.expect("missing")
	}
	inner := p.context(true)
	return simple(func(r *run, s *scope) {
		if t := r.load(name(r, s), ignoreMissing); t != nil {
			r.print(r.module(t, inner(s)))
		}
	})
}

func (p *parser) importTag() statement {
	name := p.expression()
	p.expect("as")
	alias, inner := p.name(), p.context(false)
	return simple(func(r *run, s *scope) {
		module := inner(s)
		r.module(r.load(name(r, s), false), module)
		s.set(alias, module)
	})
}

func (p *parser) fromTag() statement {
	name := p.expression()
	p.expect("import")
	var names, aliases []string
	for more := true; more && !(p.token.is("with", "without") && p.peek().is("context")); more = p.accept(",") {
		alias := p.name()
		if names = append(names, alias); p.accept("as") {
			alias = p.name()
		}
		aliases = append(aliases, alias)
	}
	inner := p.context(false)
	return simple(func(r *run, s *scope) {
		t, module := r.load(name(r, s), false), inner(s)
		r.module(t, module)
		for i, name := range names {
			v, ok := module.Attr(name)
			if !ok {
				v = undefined{t.name + " does not define '" + name + "'"}
			}
			s.set(aliases[i], v)
		}
	})
}

func (p *parser) importDataTag(format string) statement {
	name := p.expression()
	p.expect("as")
	alias, inner := p.name(), p.context(false)
	return simple(func(r *run, s *scope) {
		t := r.load(name(r, s), false)
		s.set(alias, parseData(format, t.name, r.module(t, inner(s))))
	})
}

func (p *parser) loadDataTag(format string) statement {
	p.expect("as")
	alias := p.name()
	text := capturing(p.block("endload"))
	return simple(func(r *run, s *scope) { s.set(alias, parseData(format, "the load block", text(r, s))) })
}

func parseData(format, file string, text any) any {
	switch format {
	case "yaml":
		return must(yaml.Parse(file, text))
	case "json":
		return must(yaml.ParseJSON(file, text))
	}
	return text
}
