package jinja

import (
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

func constant(v any) expression { return func(*run, *scope) any { return v } }

func evaluateAll(r *run, s *scope, list []expression) []any {
	r.spend(len(list))
	values := make([]any, len(list))
	for i, e := range list {
		values[i] = e(r, s)
	}
	return values
}

// commaList reads items up to and including a closing bracket.
func (p *parser) commaList(closer string, item func()) {
	for !p.accept(closer) {
		item()
		if !p.token.is(closer) {
			p.expect(",")
		}
	}
}

// tuple reads one item, or several without brackets.
func (p *parser) tuple(item func() expression) expression {
	list := []expression{item()}
	if !p.token.is(",") {
		return list[0]
	}
	for p.accept(",") && p.token.kind != tokenEnd && !p.token.is(")") {
		list = append(list, item())
	}
	return func(r *run, s *scope) any { return value.Tuple(evaluateAll(r, s, list)) }
}

func (p *parser) expression() expression {
	defer p.descend()()
	e := p.or()
	for p.accept("if") {
		p.link()
		from := p.trace.at()
		then, condition, otherwise := e, p.or(), constant(undefined{})
		p.trace.drop(from)
		if p.accept("else") {
			otherwise = p.expression()
		}
		e = func(r *run, s *scope) any {
			if truth(condition(r, s)) {
				return then(r, s)
			}
			return otherwise(r, s)
		}
	}
	return e
}

func (p *parser) or() expression { return p.logical("or", true, p.and) }

func (p *parser) and() expression { return p.logical("and", false, p.not) }

// logical reads operands joined by a word. Its value is the first operand whose truth is decisive, or the last.
func (p *parser) logical(word string, decisive bool, operand func() expression) expression {
	list := []expression{operand()}
	for p.accept(word) {
		list = append(list, operand())
	}
	if len(list) == 1 {
		return list[0]
	}
	return func(r *run, s *scope) any {
		for _, e := range list[:len(list)-1] {
			if v := e(r, s); truth(v) == decisive {
				return v
			}
		}
		return list[len(list)-1](r, s)
	}
}

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.descend()()
	defer p.trace.drop(p.trace.at())
	e := p.not()
	return func(r *run, s *scope) any { return !truth(e(r, s)) }
}

func (p *parser) comparison() expression {
	from := p.trace.at()
	first := p.arithmetic(0)
	var ops []string
	var operands []expression
	for p.token.is("==", "!=", "<", "<=", ">", ">=", "in") || p.token.is("not") && p.peek().is("in") {
		op := p.advance().text
		if op == "not" {
			op += " " + p.advance().text
		}
		ops, operands = append(ops, op), append(operands, p.arithmetic(0))
	}
	if ops == nil {
		return first
	}
	p.trace.drop(from)
	return func(r *run, s *scope) any {
		left := first(r, s)
		for i, op := range ops {
			right := operands[i](r, s)
			if !r.compare(op, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}

// precedence lists the binary operators from the loosest to the tightest.
var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) arithmetic(level int) expression {
	if level == len(precedence) {
		return p.filters(p.unary())
	}
	first := p.arithmetic(level + 1)
	var ops []string
	var operands []expression
	for p.token.is(precedence[level]...) {
		ops = append(ops, p.advance().text)
		operands = append(operands, p.arithmetic(level+1))
	}
	if ops == nil {
		return first
	}
	return func(r *run, s *scope) any {
		v := first(r, s)
		for i, op := range ops {
			v = r.binary(op, v, operands[i](r, s))
		}
		return v
	}
}

func (p *parser) unary() expression {
	if p.token.is("-", "+") {
		defer p.descend()()
		op := p.advance().text
		e := p.unary()
		return func(r *run, s *scope) any { return r.binary(op, int64(0), e(r, s)) }
	}
	defer p.trace.endOperand(p.trace.at())
	function := p.beginFunctionName()
	e := p.subscripted()
	for p.token.is(".", "[", "(") {
		p.link()
		switch {
		case p.token.is("("):
			e, function = p.invocation(e), nil
		case function != nil:
			e, function = p.functionSubscript(e, function)
		default:
			e = p.subscript(e)
		}
	}
	return e
}

// link counts a call, subscript, filter or condition. Each may add a closure to the stack.
func (p *parser) link() {
	p.links++
	if p.links > maxLinks {
		fail("a tag has more than %d calls, subscripts and filters", maxLinks)
	}
}

func (p *parser) invocation(callee expression) expression {
	args := p.arguments()
	return func(r *run, s *scope) any { return invoke(callee(r, s), args(r, s)) }
}

// subscript reads ".name" or "[...]". Its result can be a *sharedDict only if another subscript follows.
func (p *parser) subscript(e expression) expression {
	inner := p.sharedSubscript(e)
	if p.token.is(".", "[") {
		return inner
	}
	return func(r *run, s *scope) any { return unshared(inner(r, s)) }
}

func (p *parser) sharedSubscript(e expression) expression {
	if p.accept(".") {
		if t := p.token; t.kind == tokenLiteral {
			p.advance()
			return func(r *run, s *scope) any { return r.item(e(r, s), t.literal) }
		}
		name := p.name()
		return func(r *run, s *scope) any { return r.lenient(attribute(e(r, s), name)) }
	}
	p.expect("[")
	defer p.trace.drop(p.trace.at())
	parts := []expression{constant(nil), constant(nil), constant(nil)}
	colons := 0
	for !p.accept("]") {
		if colons < 2 && p.accept(":") {
			colons++
			continue
		}
		parts[colons] = p.tuple(p.expression)
		if !p.token.is(":", "]") {
			p.expect("]")
		}
	}
	if colons == 0 {
		return func(r *run, s *scope) any { return r.item(e(r, s), parts[0](r, s)) }
	}
	return func(r *run, s *scope) any { return r.made(slice(r.made(unshared(e(r, s))), evaluateAll(r, s, parts))) }
}

// subscripted is primary for what a subscript may follow.
func (p *parser) subscripted() expression {
	name := p.token
	e := p.primary()
	if name.kind != tokenName || !p.token.is(".", "[") || name.is("true", "True", "false", "False", "none", "None", "show_full_context") {
		return e
	}
	return func(r *run, s *scope) any { return r.lookupShared(s, name.text) }
}

func (p *parser) primary() expression {
	t := p.token
	if t.kind != tokenLiteral && t.kind != tokenName && !t.is("(", "[", "{") {
		fail("expected an expression, found %s", t)
	}
	p.advance()
	var list []expression
	switch {
	case t.kind == tokenLiteral:
		p.trace.add(t.literal)
		parts := []any{t.literal}
		for isString(t.literal) && isString(p.token.literal) {
			parts = append(parts, p.advance().literal)
		}
		if len(parts) > 1 {
			return constant(value.Concat(parts...))
		}
		return constant(t.literal)
	case t.is("true", "True", "false", "False"):
		return constant(t.is("true", "True"))
	case t.is("none", "None"):
		return constant(nil)
	case t.is("("):
		if p.accept(")") {
			return constant(value.Tuple{})
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case t.is("["):
		p.commaList("]", func() { list = append(list, p.expression()) })
		return func(r *run, s *scope) any { return value.NewList(evaluateAll(r, s, list)...) }
	case t.is("{"):
		p.commaList("}", func() {
			key := p.expression()
			p.expect(":")
			list = append(list, func(r *run, s *scope) any { return r.key(key(r, s)) }, p.expression())
		})
		return func(r *run, s *scope) any { return value.NewDict(evaluateAll(r, s, list)...) }
	}
	p.trace.variable(t.text)
	p.used[t.text] = true
	if t.text == "show_full_context" {
		return func(_ *run, s *scope) any { return builtin(s.context) }
	}
	return func(r *run, s *scope) any { return r.lookup(s, t.text) }
}

// arguments reads a call's brackets, if there are any.
func (p *parser) arguments() func(*run, *scope) *call {
	var parts []func(*run, *scope, *call)
	written := p.written
	p.written = nil
	if p.accept("(") {
		p.commaList(")", func() { parts = append(parts, p.argument(written)) })
	}
	return func(r *run, s *scope) *call {
		r.spend(len(parts))
		c := &call{run: r}
		for _, part := range parts {
			part(r, s, c)
		}
		return c
	}
}

func (p *parser) argument(written *Written) func(*run, *scope, *call) {
	switch {
	case p.accept("*"):
		e := p.expression()
		return func(r *run, s *scope, c *call) { c.args = append(c.args, iterate(r.made(e(r, s)))...) }
	case p.accept("**"):
		e := p.expression()
		return func(r *run, s *scope, c *call) {
			for key, v := range asDict(r.made(e(r, s))).All() {
				c.keyword(key, v)
			}
		}
	case p.token.kind == tokenName && p.peek().is("="):
		name := p.name()
		p.advance()
		p.noteArgument(written, name)
		e := p.expression()
		return func(r *run, s *scope, c *call) { c.keyword(name, e(r, s)) }
	}
	p.noteArgument(written, nil)
	e := p.expression()
	return func(r *run, s *scope, c *call) { c.args = append(c.args, e(r, s)) }
}

// filters reads the filters, tests and calls that follow an expression.
func (p *parser) filters(e expression) expression {
	for from := p.trace.operand(); ; p.link() {
		switch {
		case p.accept("|"):
			name, arguments := p.token.text, p.trace.at()
			e = p.filter(e)
			p.trace.filter(name, from, arguments)
		case p.accept("is"):
			e = p.test(e)
			p.trace.drop(from)
		case p.token.is("("):
			e = p.invocation(e)
		default:
			return e
		}
	}
}

// filter reads one filter. An unknown one is a fault only when it is reached, since trees guard newer filters with if.
func (p *parser) filter(input expression) expression {
	name := p.use(UsesFilter)
	args := p.arguments()
	return func(r *run, s *scope) any {
		v := input(r, s)
		return applyFilter(name, v, args(r, s))
	}
}

func (p *parser) test(input expression) expression {
	negated := p.accept("not")
	name := p.use(UsesTest)
	bracketed := p.token.is("(")
	args := p.arguments()
	if t := p.token; !bracketed && (t.kind == tokenLiteral || t.is("[", "{") ||
		t.kind == tokenName && !t.is("else", "or", "and", "is", "if", "in", "not", "recursive")) {
		e := p.unary()
		args = func(r *run, s *scope) *call { return &call{run: r, args: []any{e(r, s)}} }
	}
	return func(r *run, s *scope) any {
		v := input(r, s)
		return applyTest(name, v, args(r, s)) != negated
	}
}

func find[F any](kind, name string, table map[string]F) F {
	f, ok := table[name]
	if !ok {
		fail("there is no %s %q%s", kind, name, source.Suggest(name, slices.Collect(maps.Keys(table))))
	}
	return f
}
