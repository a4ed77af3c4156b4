package jinja

import "github.com/natronhq/natron/internal/lang/value"

// block is a part of a template that one which extends it can replace.
type block struct {
	name, file string
	required   bool
	body       statement
}

// page is a template that is running, with those that it extends. It is the variable "self".
type page struct {
	scope  *scope
	blocks map[string][]*block // the one that counts comes first
	parent *Template           // set once the running template has named one
}

// execute runs a template, and then the one that it extends.
func (r *run) execute(t *Template, s *scope) {
	outer := r.page
	r.page = &page{scope: s}
	r.inherit(t)
	r.page = outer
}

func (r *run) inherit(t *Template) {
	p, out := r.page, r.out
	if p.blocks == nil && t.blocks != nil {
		p.blocks = map[string][]*block{}
	}
	for name, b := range t.blocks {
		p.blocks[name] = append(p.blocks[name], b)
	}
	t.body(r, p.scope)
	if parent := p.parent; parent != nil {
		p.parent, r.out = nil, out
		r.note(false)
		r.nested(parent.name, func() { r.inherit(parent) })
	}
}

func (p *parser) extendsTag() statement {
	name := p.expression()
	return simple(func(r *run, s *scope) {
		if r.page.parent != nil {
			fail("a template can extend only one other")
		}
		r.page.parent, _ = r.load(name(r, s), false)
		r.out = &value.Builder{} // from here on, only its blocks write
	})
}

func (p *parser) blockTag() statement {
	b := &block{name: p.name(), file: p.file}
	if p.blocks[b.name] != nil {
		fail("the block %s is defined twice", b.name)
	}
	if p.blocks == nil {
		p.blocks = map[string]*block{}
	}
	p.blocks[b.name] = b
	scoped := p.accept("scoped")
	b.required = p.accept("required")
	b.body = p.block("endblock")
	p.accept(b.name)
	return simple(func(r *run, s *scope) {
		if !scoped {
			s = r.page.scope
		}
		if versions := r.page.blocks[b.name]; r.page.parent == nil && versions != nil {
			r.print(r.block(versions, s))
		}
	})
}

// block returns the text of the first version of a block, in which "super" gives that of the next.
func (r *run) block(versions []*block, s *scope) (text any) {
	b, inner := versions[0], &scope{parent: s}
	if b.required {
		fail("the block %s is required, and no template defines it", b.name)
	}
	if len(versions) > 1 {
		inner.set("super", function("", func(*call) any { return r.block(versions[1:], s) }))
	}
	r.nested(b.file, func() { text = r.capture(b.body, inner) })
	return text
}

func (*page) TypeName() string { return "template" }

func (p *page) Attr(name string) (any, bool) {
	return function("", func(c *call) any { return c.run.block(p.blocks[name], p.scope) }), p.blocks[name] != nil
}
