package jinja

import (
	"slices"
	"strings"
)

// parser reads tokens and returns closures. Its methods are in the files of what they read.
type parser struct {
	lexer lexer
	token token
	ahead []token
	// lexing is set while the lexer runs, so that a fault there is reported at the lexer's line.
	lexing              bool
	depth, loops, links int
	// used holds the variable names met since the innermost macro began.
	used   map[string]bool
	file   string
	blocks map[string]*block
	uses   []Use
	// written is where the arguments that come next are noted, or nil.
	written *Written
	// trace is nil unless the template is read for its outline.
	trace *trace
}

func (p *parser) errorLine() int {
	if p.lexing {
		return p.lexer.line
	}
	return p.token.line
}

func (p *parser) peek() token {
	if len(p.ahead) == 0 {
		p.lexing = true
		p.ahead = append(p.ahead, p.lexer.next())
		p.lexing = false
	}
	return p.ahead[0]
}

func (p *parser) advance() token {
	t := p.token
	p.token, p.ahead = p.peek(), p.ahead[:0]
	return t
}

func (t token) is(words ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(words, t.text)
}

func (p *parser) accept(word string) bool {
	if !p.token.is(word) {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		fail("expected %q, found %s", word, p.token)
	}
}

func (p *parser) name() string {
	if p.token.kind != tokenName {
		fail("expected a name, found %s", p.token)
	}
	return p.advance().text
}

func (p *parser) endOfTag() {
	if p.token.kind != tokenEnd {
		fail("expected the end of the tag, found %s", p.token)
	}
	p.links = 0
	p.advance()
}

// descend guards the parser's own recursion, and returns the function that undoes it.
func (p *parser) descend() func() {
	p.depth++
	if p.depth > maxDepth {
		fail("the template is nested more than %d deep", maxDepth)
	}
	return func() { p.depth-- }
}

func (p *parser) template() statement {
	p.used = map[string]bool{}
	p.advance()
	body, _ := p.statements()
	return body
}

// body reads the end of an opening tag and the statements up to one of the given tags, whose name it returns.
func (p *parser) body(ends ...string) (statement, string) {
	p.accept(":")
	p.endOfTag()
	p.trace.open()
	return p.statements(ends...)
}

// block reads a body that only one tag can end, and that tag. No loop outside it can be left from inside it.
func (p *parser) block(end string) statement {
	loops := p.loops
	p.loops = 0
	body, _ := p.body(end)
	p.loops = loops
	return body
}

func (p *parser) statements(ends ...string) (statement, string) {
	defer p.descend()()
	opened := p.token.line
	var list []statement
	var lines []int
	all := func(r *run, s *scope) flow {
		r.spend(len(list))
		for i, next := range list {
			r.line = lines[i]
			if f := next(r, s); f != flowOn {
				return f
			}
		}
		return flowOn
	}
	for p.token.kind != tokenEOF {
		t := p.advance()
		p.trace.begin(p.token.text)
		if t.kind == tokenTag && p.token.is(ends...) {
			return all, p.advance().text
		}
		lines = append(lines, t.line)
		if p.trace != nil {
			list = append(list, p.tracedStatement(t))
		} else {
			list = append(list, p.statement(t))
		}
	}
	if len(ends) > 0 {
		p.token.line = opened
		fail("the block that begins here is never closed; expected %s", strings.Join(ends, " or "))
	}
	return all, ""
}

func (p *parser) statement(t token) statement {
	if t.kind == tokenText {
		return func(r *run, _ *scope) flow {
			r.note(true)
			r.out.WriteString(t.text)
			checkSize(r.out.Size())
			return flowOn
		}
	}
	if t.kind == tokenTag {
		tag := p.tag(p.name())
		p.endOfTag()
		return tag
	}
	e := p.tuple(p.expression)
	p.endOfTag()
	return simple(func(r *run, s *scope) { r.print(e(r, s)) })
}

func simple(f func(*run, *scope)) statement {
	return func(r *run, s *scope) flow {
		f(r, s)
		return flowOn
	}
}
