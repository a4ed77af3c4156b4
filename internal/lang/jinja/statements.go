package jinja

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
	case "print":
		e := p.tuple(p.expression)
		return simple(func(r *run, s *scope) { r.print(e(r, s)) })
	case "block":
		return p.blockTag()
	case "extends":
		return p.extendsTag()
	case "profile":
		p.expect("as")
		p.expression()
		return p.block("endprofile")
	case "autoescape":
		if !p.accept("false") && !p.accept("False") {
			fail("Natron lacks autoescape; write | escape where it is needed")
		}
		return p.block("endautoescape")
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
	return func(r *run, s *scope) any {
		line := r.line
		text := r.capture(body, &scope{parent: s})
		r.line = line
		return text
	}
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
			r.line = b.line
			if truth(b.condition(r, s)) {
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
	p.trace.target(name, p.token.is("."))
	if !p.accept(".") {
		return func(_ *run, s *scope, v any) { s.set(name, v) }
	}
	attribute := p.name()
	return func(r *run, s *scope, v any) {
		ns, ok := defined(r.lookup(s, name)).(*namespace)
		if !ok {
			fail("%s is not a namespace, so its attributes cannot be set", name)
		}
		r.changing(ns.attributes)
		ns.attributes.Set(attribute, v)
	}
}
