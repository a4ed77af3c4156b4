package jinja

import (
	"github.com/natronhq/natron/internal/value"
)

// tag reads a tag after its name, up to but not including the "%}" that ends it or its closing tag.
func (p *parser) tag(name string) statement {
	switch name {
	case "if":
		return p.ifTag()
	case "for":
		return p.forTag()
	case "set":
		return p.setTag()
	case "with":
		return p.withTag()
	case "do":
		e := p.tuple(p.expression)
		return simple(func(r *run, s *scope) { e(r, s) })
	case "filter":
		var captured expression
		filtered := p.filters(p.filter(func(r *run, s *scope) any { return captured(r, s) }))
		captured = capturing(p.block("endfilter"))
		return simple(func(r *run, s *scope) { r.print(filtered(r, s)) })
	case "break", "continue":
		if p.loops == 0 {
			fail("%s is outside a loop", name)
		}
		f := map[string]flow{"break": flowBreak, "continue": flowContinue}[name]
		return func(*run, *scope) flow { return f }
	case "macro":
		return p.macroTag()
	case "call":
		return p.callTag()
	case "include":
		return p.includeTag()
	case "import":
		return p.importTag()
	case "from":
		return p.fromTag()
	case "import_yaml", "import_json", "import_text":
		return p.importDataTag(name[len("import_"):])
	case "load_yaml", "load_json", "load_text":
		return p.loadDataTag(name[len("load_"):])
	}
	fail("the tag %q is unknown or out of place", name)
	return nil
}

func capturing(body statement) expression {
	return func(r *run, s *scope) any { return r.capture(body, &scope{parent: s}) }
}

func nothing(*run, *scope) flow { return flowOn }

func (p *parser) ifTag() statement {
	type branch struct {
		line      int
		condition expression
		body      statement
	}
	var branches []branch
	end := "elif"
	for end == "elif" {
		b := branch{line: p.token.line, condition: p.tuple(p.or)}
		b.body, end = p.body("elif", "else", "endif")
		branches = append(branches, b)
	}
	otherwise := statement(nothing)
	if end == "else" {
		otherwise, _ = p.body("endif")
	}
	return func(r *run, s *scope) flow {
		for _, b := range branches {
			if r.line = b.line; truth(b.condition(r, s)) {
				return b.body(r, s)
			}
		}
		return otherwise(r, s)
	}
}

func (p *parser) setTag() statement {
	assign := p.targets()
	var e expression
	if p.accept("=") {
		e = p.tuple(p.expression)
	} else {
		var captured expression
		e = p.filters(func(r *run, s *scope) any { return captured(r, s) })
		captured = capturing(p.block("endset"))
	}
	return simple(func(r *run, s *scope) { assign(r, s, e(r, s)) })
}

func (p *parser) withTag() statement {
	var assigns []target
	var values []expression
	for p.token.kind == tokenName {
		assigns = append(assigns, p.target())
		p.expect("=")
		values = append(values, p.expression())
		p.accept(",")
	}
	body, _ := p.body("endwith")
	return func(r *run, s *scope) flow {
		inner := &scope{parent: s}
		for i, assign := range assigns {
			assign(r, inner, values[i](r, s))
		}
		return body(r, inner)
	}
}

// targets reads one target, or several that unpack a sequence.
func (p *parser) targets() target {
	list := []target{p.target()}
	if !p.token.is(",") {
		return list[0]
	}
	for p.accept(",") && !p.token.is("in", "=", ")") {
		list = append(list, p.target())
	}
	return func(r *run, s *scope, v any) {
		items := iterate(v)
		if len(items) != len(list) {
			fail("%d values cannot be unpacked into %d names", len(items), len(list))
		}
		for i, assign := range list {
			assign(r, s, items[i])
		}
	}
}

func (p *parser) target() target {
	defer p.descend()()
	if p.accept("(") {
		inner := p.targets()
		p.expect(")")
		return inner
	}
	name := p.name()
	if !p.accept(".") {
		return func(_ *run, s *scope, v any) { s.set(name, v) }
	}
	attribute := p.name()
	return func(r *run, s *scope, v any) {
		ns, ok := defined(r.lookup(s, name)).(*namespace)
		if !ok {
			fail("%s is not a namespace, so its attributes cannot be set", name)
		}
		ns.attributes.Set(attribute, v)
	}
}

func (p *parser) forTag() statement {
	assign := p.targets()
	p.expect("in")
	sequence := p.tuple(p.or)
	var keep expression
	if p.accept("if") {
		keep = p.expression()
	}
	recursive := p.accept("recursive")
	p.loops++
	body, end := p.body("else", "endfor")
	p.loops--
	otherwise := statement(nothing)
	if end == "else" {
		otherwise, _ = p.body("endfor")
	}
	var over func(r *run, s *scope, v any, depth int) flow
	over = func(r *run, s *scope, v any, depth int) flow {
		l := &loop{depth: depth}
		for _, item := range iterate(v) {
			if r.step(); keep != nil {
				trial := &scope{parent: s}
				if assign(r, trial, item); !truth(keep(r, trial)) {
					continue
				}
			}
			l.items = append(l.items, item)
		}
		if len(l.items) == 0 {
			return otherwise(r, &scope{parent: s})
		}
		file, line := r.file, r.line
		if recursive {
			l.recurse = func(v any) (text any) {
				r.nested(file, func() { text = r.capture(func(r *run, s *scope) flow { return over(r, s, v, depth+1) }, s) })
				return text
			}
		}
		for l.index = range l.items {
			inner := &scope{parent: s, names: append(make([]string, 0, 4), "loop"), values: append(make([]any, 0, 4), l)}
			r.line = line
			if assign(r, inner, l.items[l.index]); body(r, inner) == flowBreak {
				break
			}
		}
		return flowOn
	}
	return func(r *run, s *scope) flow { return over(r, s, sequence(r, s), 0) }
}

// loop is the variable of that name.
type loop struct {
	items        []any
	index, depth int
	recurse      func(any) any
	lastChanged  any
}

func (*loop) TypeName() string { return "loop" }

func (l *loop) Attr(name string) (any, bool) {
	left := len(l.items) - l.index - 1
	switch name {
	case "first":
		return l.index == 0, true
	case "last":
		return left == 0, true
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(left + 1), true
	case "revindex0":
		return int64(left), true
	case "length":
		return int64(len(l.items)), true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "previtem":
		return l.items[max(l.index-1, 0)], l.index > 0
	case "nextitem":
		return l.items[l.index+min(left, 1)], left > 0
	case "cycle":
		return builtin(func(c *call) any {
			c.arg(0, "items")
			return c.args[l.index%len(c.args)]
		}), true
	case "changed":
		return builtin(func(c *call) any {
			before := l.lastChanged
			l.lastChanged = value.Tuple(c.args)
			return !value.Equal(before, l.lastChanged)
		}), true
	}
	return nil, false
}
