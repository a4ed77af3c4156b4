package jinja

import (
	"errors"
	"io/fs"
	"sync/atomic"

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
		found, err := r.findFrom(name, r.file)
		r.recording.noteFile(name, r.file, found, err)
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

func (r *run) findFrom(name any, from string) (Source, error) {
	found, err := r.env.Load(asString(name), from)
	if errors.Is(err, fs.ErrNotExist) && r.env.LoadLocal != nil && value.Marks(name)&value.Event == 0 {
		if local, err := r.env.LoadLocal(asString(name), from); !errors.Is(err, fs.ErrNotExist) {
			return local, err
		}
	}
	return found, err
}

func newModule(t *Template, s *scope) *module { return &module{name: t.name, scope: &scope{parent: s}} }

// fill runs a module's template.
func (r *run) fill(m *module, t *Template) {
	r.nested(t.name, func() { m.text = r.capture(simple(func(r *run, s *scope) { r.execute(t, s) }), m.scope) })
}

func (r *run) runModule(t *Template, s *scope) *module {
	m := newModule(t, s)
	r.fill(m, t)
	return m
}

func (r *run) keepModule(t *Template, m *module) {
	if r.modules == nil {
		r.modules = map[*Template]*module{}
	}
	r.modules[t] = m
}

// context reads "with context" or "without context". It returns what runs the named template, or gives nil for one
// that may be missing and is.
func (p *parser) context(name expression, isInclude, ignoreMissing bool) func(*run, *scope) *module {
	with := isInclude
	if p.token.is("with", "without") && p.peek().is("context") {
		with = p.advance().text == "with"
		p.advance()
	}
	return func(r *run, s *scope) *module {
		t, vars := r.load(name(r, s), ignoreMissing)
		if t == nil {
			return nil
		}
		if m := r.modules[t]; m != nil && !with {
			r.recording.noteModule(t, m, false)
			return m
		}
		if !with {
			s = &scope{}
			for name, v := range vars {
				s.set(name, v)
			}
		}
		var m *module
		if isInclude {
			m = r.runModule(t, s)
		} else {
			m = r.importModule(t, s, with)
		}
		if !with {
			r.recording.noteModule(t, m, true)
			r.keepModule(t, m)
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
	alias, load, data := p.name(), p.context(name, false, false), &dataTag{format: format}
	return simple(func(r *run, s *scope) {
		m := load(r, s)
		s.set(alias, data.parse(r, m.name, m.text))
	})
}

func (p *parser) loadDataTag(format string) statement {
	p.expect("as")
	assign := p.targets()
	text, data := capturing(p.block("endload")), &dataTag{format: format}
	return simple(func(r *run, s *scope) { assign(r, s, data.parse(r, "the load block", text(r, s))) })
}

// dataTag is a tag that parses text. It keeps the data of a text that it meets twice in a row, since a copy costs far less.
type dataTag struct {
	format string
	last   atomic.Pointer[parsedText]
}

type parsedText struct {
	text string
	// data is never changed. Work is 0 while there is none.
	data any
	work int
}

func (d *dataTag) parse(r *run, file string, text any) any {
	const longest = 1 << 20
	plain, ok := text.(string)
	if !ok || len(plain) > longest {
		return r.parseData(d.format, file, text)
	}
	last := d.last.Load()
	if last == nil || last.text != plain {
		d.last.Store(&parsedText{text: plain})
		return r.parseData(d.format, file, text)
	}
	if last.work == 0 {
		before := r.work
		data := r.parseData(d.format, file, text)
		last = &parsedText{plain, data, r.work - before}
		d.last.Store(last)
	} else {
		r.charge(last.work)
	}
	return value.Copy(last.data)
}
