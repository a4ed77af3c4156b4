package jinja

import "github.com/natronhq/natron/internal/lang/value"

type forLoop struct {
	assign          target
	keep            expression // nil if every item is kept
	recursive       bool
	body, otherwise statement
}

func (p *parser) forTag() statement {
	f := &forLoop{assign: p.targets(), otherwise: nothing}
	p.expect("in")
	sequence := p.tuple(p.or)
	if p.accept("if") {
		f.keep = p.expression()
	}
	f.recursive = p.accept("recursive")
	p.loops++
	body, end := p.body("else", "endfor")
	p.loops--
	f.body = body
	if end == "else" {
		f.otherwise, _ = p.body("endfor")
	}
	return func(r *run, s *scope) flow { return f.over(r, s, sequence(r, s), 0) }
}

func (f *forLoop) over(r *run, s *scope, v any, depth int) flow {
	list, ok := v.(*value.List)
	if !ok || list == nil {
		list = value.NewList(iterate(r.made(v))...)
	}
	l := &loop{forLoop: f, run: r, scope: s, source: list, file: r.file, line: r.line, depth: depth}
	if !l.has(0) {
		return f.otherwise(r, &scope{parent: s})
	}
	for ; l.has(l.index); l.index++ {
		inner := &scope{parent: s, names: append(make([]string, 0, 4), "loop"), values: append(make([]any, 0, 4), l)}
		r.line = l.line
		f.assign(r, inner, l.items[l.index])
		if f.body(r, inner) == flowBreak {
			return flowOn
		}
	}
	l.index--
	return flowOn
}

// loop is the variable of that name. It takes an item only when that is needed, so the body can add to the list, and
// can change what the loop's condition says of later items.
type loop struct {
	*forLoop
	run                      *run
	scope                    *scope
	source                   *value.List
	items                    []any // those kept so far
	file                     string
	line, read, index, depth int
	lastChanged              any
}

// has reports whether there is an item at an index.
func (l *loop) has(index int) bool {
	for len(l.items) <= index && l.read < len(l.source.Items) {
		l.run.spend(2)
		item := l.source.Items[l.read]
		l.read++
		if l.keep == nil || l.keeps(item) {
			l.items = append(l.items, item)
		}
	}
	return index < len(l.items)
}

func (l *loop) keeps(item any) (kept bool) {
	l.run.nested(l.file, func() {
		trial := &scope{parent: l.scope}
		l.run.line = l.line
		l.assign(l.run, trial, item)
		kept = truth(l.keep(l.run, trial))
	})
	return kept
}

func (l *loop) length() int {
	l.has(maxItems)
	return len(l.items)
}

func (l *loop) recurse(v any) (text any) {
	l.run.nested(l.file, func() {
		text = l.run.capture(func(r *run, s *scope) flow { return l.over(r, s, v, l.depth+1) }, l.scope)
	})
	return text
}

func (*loop) TypeName() string { return "loop" }

func (l *loop) Attr(name string) (any, bool) {
	switch name {
	case "first":
		return l.index == 0, true
	case "last":
		return !l.has(l.index + 1), true
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(l.length() - l.index), true
	case "revindex0":
		return int64(l.length() - l.index - 1), true
	case "length":
		return int64(l.length()), true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "previtem":
		return l.items[max(l.index-1, 0)], l.index > 0
	case "nextitem":
		if l.has(l.index + 1) {
			return l.items[l.index+1], true
		}
	case "cycle":
		return function("items *", func(c *call) any {
			c.arg(0)
			return c.args[l.index%len(c.args)]
		}), true
	case "changed":
		return function("*", func(c *call) any {
			before := l.lastChanged
			l.lastChanged = value.Tuple(c.args)
			return !c.run.equal(before, l.lastChanged)
		}), true
	}
	return nil, false
}
