package jinja

import (
	"errors"
	"io/fs"

	"github.com/natronhq/natron/internal/lang/value"
)

// module is a template that has run.
type module struct {
	name  string
	scope *scope
	text  any
}

func (*module) TypeName() string { return "module" }

func (m *module) Attr(name string) (any, bool) { return m.scope.get(name) }

// load returns the first of the named templates that exists, and its own variables.
func (r *run) load(names any, ignoreMissing bool) (*Template, map[string]any) {
	if r.env.Load == nil {
		fail("this template cannot import or include others")
	}
	choices, ok := value.Items(r.whole(defined(names)))
	if !ok {
		choices = []any{names}
	}
	for i, name := range choices {
		r.spend(loadSteps)
		found, err := r.find(name)
		if errors.Is(err, fs.ErrNotExist) && (ignoreMissing || i < len(choices)-1) {
			continue
		}
		must(0, scrubbed(err, name))
		r.made(found.Text)
		return must(r.syntax.Compile(found.Name, found.Text)), found.Vars
	}
	if !ignoreMissing {
		fail("the list of templates is empty")
	}
	return nil, nil
}

func (r *run) find(name any) (Source, error) {
	found, err := r.env.Load(asString(name), r.file)
	if errors.Is(err, fs.ErrNotExist) && r.env.LoadLocal != nil && value.Marks(name)&value.Event == 0 {
		if local, err := r.env.LoadLocal(asString(name), r.file); !errors.Is(err, fs.ErrNotExist) {
			return local, err
		}
	}
	return found, err
}

// context reads "with context" or "without context". It returns what runs the named template, or gives nil for one
// that may be missing and is.
func (p *parser) context(name expression, with, ignoreMissing bool) func(*run, *scope) *module {
	if p.token.is("with", "without") && p.peek().is("context") {
		with = p.advance().text == "with"
		p.advance()
	}
	return func(r *run, s *scope) *module {
		t, vars := r.load(name(r, s), ignoreMissing)
		if t == nil || !with && r.modules[t] != nil {
			return r.modules[t]
		}
		if !with {
			s = &scope{}
			for name, v := range vars {
				s.set(name, v)
			}
		}
		m := &module{name: t.name, scope: &scope{parent: s}}
		r.nested(t.name, func() { m.text = r.capture(simple(func(r *run, s *scope) { r.execute(t, s) }), m.scope) })
		if !with {
			if r.modules == nil {
				r.modules = map[*Template]*module{}
			}
			r.modules[t] = m
		}
		return m
	}
}

func (p *parser) includeTag() statement {
	name := p.expression()
	ignoreMissing := p.accept("ignore")
	if ignoreMissing {
		p.expect("missing")
	}
	include := p.context(name, true, ignoreMissing)
	return simple(func(r *run, s *scope) {
		if m := include(r, s); m != nil {
			r.print(m.text)
		}
	})
}

func (p *parser) importTag() statement {
	name := p.expression()
	p.expect("as")
	alias, load := p.name(), p.context(name, false, false)
	return simple(func(r *run, s *scope) { s.set(alias, load(r, s)) })
}

func (p *parser) fromTag() statement {
	name := p.expression()
	p.expect("import")
	var names, aliases []string
	for more := true; more && !(p.token.is("with", "without") && p.peek().is("context")); more = p.accept(",") {
		alias := p.name()
		names = append(names, alias)
		if p.accept("as") {
			alias = p.name()
		}
		aliases = append(aliases, alias)
	}
	load := p.context(name, false, false)
	return simple(func(r *run, s *scope) {
		m := load(r, s)
		for i, name := range names {
			v, ok := m.Attr(name)
			if !ok {
				v = undefined{m.name + " does not define '" + name + "'"}
			}
			s.set(aliases[i], v)
		}
	})
}

func (p *parser) importDataTag(format string) statement {
	name := p.expression()
	p.expect("as")
	alias, load := p.name(), p.context(name, false, false)
	return simple(func(r *run, s *scope) {
		m := load(r, s)
		s.set(alias, r.parseData(format, m.name, m.text))
	})
}

func (p *parser) loadDataTag(format string) statement {
	p.expect("as")
	assign := p.targets()
	text := capturing(p.block("endload"))
	return simple(func(r *run, s *scope) { assign(r, s, r.parseData(format, "the load block", text(r, s))) })
}
