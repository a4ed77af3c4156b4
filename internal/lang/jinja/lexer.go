package jinja

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrint // {{
	tokenTag   // {%
	tokenEnd   // }} or %}
	tokenName
	tokenLiteral
	tokenOperator
)

type token struct {
	kind    tokenKind
	text    string
	literal any
	line    int
}

func (t token) String() string {
	if t.kind == tokenEOF {
		return "the end of the template"
	}
	return strconv.Quote(t.text)
}

type lexer struct {
	Syntax
	text                  string // what is left
	line                  int
	closer                string // what ends the tag that is open, or ""
	brackets              int
	atLineStart, afterDot bool
}

type patterns struct{ rawBegin, rawEnd, number, escape *regexp.Regexp }

var pattern = sync.OnceValue(func() patterns {
	return patterns{
		rawBegin: regexp.MustCompile(`^\{%[-+]?\s*raw\s*(-%\}\s*|%\})`),
		rawEnd:   regexp.MustCompile(`\{%[-+]?\s*endraw\s*[-+]?%\}`),
		number:   regexp.MustCompile(`^(0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|\d[\d_]*(\.\d[\d_]*)?([eE][-+]?\d+)?)`),
		escape:   regexp.MustCompile(`(?s)\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|.)`),
	}
})

func (l *lexer) take(n int) string {
	taken := l.text[:n]
	l.text = l.text[n:]
	l.line += strings.Count(taken, "\n")
	if n > 0 {
		l.atLineStart = taken[n-1] == '\n'
	}
	return taken
}

func (l *lexer) skipSpace() { l.take(len(l.text) - len(strings.TrimLeftFunc(l.text, unicode.IsSpace))) }

func (l *lexer) next() token {
	if l.closer != "" {
		return l.inTag()
	}
	for l.text != "" {
		t := token{kind: tokenText, line: l.line}
		switch at := l.nextOpener(); {
		case at > 0:
			t.text = l.textBeforeTag(at)
		case l.text[1] == '#':
			l.comment()
		case pattern().rawBegin.MatchString(l.text):
			t = l.raw()
		default:
			return l.open()
		}
		if t.text != "" {
			return t
		}
	}
	return token{kind: tokenEOF, line: l.line}
}

// nextOpener returns the offset of the next tag or comment, or the length of the text.
func (l *lexer) nextOpener() int {
	for at := 0; ; {
		i := strings.IndexByte(l.text[at:], '{')
		at += i + 1
		if i < 0 || at == len(l.text) {
			return len(l.text)
		}
		if strings.IndexByte("{%#", l.text[at]) >= 0 {
			return at - 1
		}
	}
}

// textBeforeTag takes n bytes, and returns them without the white space that the tag after them drops.
func (l *lexer) textBeforeTag(n int) string {
	startedLine := l.atLineStart
	text := l.take(n)
	switch {
	case len(l.text) < 3:
	case l.text[2] == '-':
		return strings.TrimRightFunc(text, unicode.IsSpace)
	case l.LstripBlocks && l.text[1] != '{' && l.text[2] != '+':
		if rest := strings.TrimRight(text, " \t"); strings.HasSuffix(rest, "\n") || rest == "" && startedLine {
			return rest
		}
	}
	return text
}

// closeTag takes the n bytes up to the end of a tag or comment, and the white space that it drops after it.
func (l *lexer) closeTag(n int) string {
	taken := l.take(n)
	switch sign := taken[max(0, n-3)]; {
	case sign == '-':
		l.skipSpace()
	case l.TrimBlocks && sign != '+' && taken[n-2] != '}' && strings.HasPrefix(l.text, "\n"):
		l.take(1)
	}
	return taken
}

func (l *lexer) comment() {
	end := strings.Index(l.text[2:], "#}")
	if end < 0 {
		fail("the comment is never closed with #}")
	}
	l.closeTag(end + 4)
}

func (l *lexer) raw() token {
	l.take(len(pattern().rawBegin.FindString(l.text)))
	end := pattern().rawEnd.FindStringIndex(l.text)
	if end == nil {
		fail("raw is never closed with endraw")
	}
	t := token{kind: tokenText, line: l.line}
	t.text = l.textBeforeTag(end[0])
	l.closeTag(end[1] - end[0])
	return t
}

func (l *lexer) open() token {
	t := token{kind: tokenPrint, line: l.line, text: l.take(2)}
	l.closer, l.brackets = "}}", 0
	if t.text == "{%" {
		t.kind, l.closer = tokenTag, "%}"
	}
	if strings.HasPrefix(l.text, "-") || strings.HasPrefix(l.text, "+") {
		l.take(1)
	}
	return t
}

func (l *lexer) inTag() token {
	l.skipSpace()
	t := token{line: l.line}
	if l.text == "" {
		return t
	}
	if l.brackets == 0 || l.closer == "%}" {
		if rest := strings.TrimPrefix(strings.TrimPrefix(l.text, "-"), "+"); strings.HasPrefix(rest, l.closer) {
			t.kind, t.text, l.closer = tokenEnd, l.closeTag(len(l.text)-len(rest)+2), ""
			return t
		}
	}
	switch first, _ := utf8.DecodeRuneInString(l.text); {
	case first == '"' || first == '\'':
		t.kind, t.text = tokenLiteral, l.quoted()
		t.literal = pattern().escape.ReplaceAllStringFunc(t.text[1:len(t.text)-1], unescape)
	case first >= '0' && first <= '9':
		digits := pattern().number.FindString(l.text)
		if l.afterDot {
			digits, _, _ = strings.Cut(digits, ".") // a.0.1 is two indexes
		}
		t.kind, t.text, t.literal = tokenLiteral, l.take(len(digits)), parseNumber(digits)
	case inName(first):
		t.kind, t.text = tokenName, l.take(len(l.text)-len(strings.TrimLeftFunc(l.text, inName)))
	case slices.Contains([]string{"//", "**", "==", "!=", "<=", ">="}, l.text[:min(2, len(l.text))]):
		t.kind, t.text = tokenOperator, l.take(2)
	case strings.ContainsRune("-+*/%~<>=.,:;|()[]{}", first):
		t.kind, t.text = tokenOperator, l.take(1)
		if strings.ContainsRune("([{", first) {
			l.brackets++
		} else if strings.ContainsRune(")]}", first) {
			l.brackets = max(0, l.brackets-1)
		}
	default:
		fail("unexpected character %q", first)
	}
	l.afterDot = t.text == "."
	return t
}

func inName(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func (l *lexer) quoted() string {
	for i := 1; i < len(l.text); i++ {
		switch l.text[i] {
		case '\\':
			i++
		case l.text[0]:
			return l.take(i + 1)
		}
	}
	fail("the string is never closed")
	return ""
}

// unescape reads one backslash sequence as Python does, which keeps those that it does not know.
func unescape(s string) string {
	switch c := s[1]; {
	case c == '\n':
		return ""
	case c == '\'' || c == '"':
		return s[1:]
	case c >= '0' && c <= '7':
		n, _ := strconv.ParseInt(s[1:], 8, 32)
		return string(rune(n))
	}
	if r, _, _, err := strconv.UnquoteChar(s, 0); err == nil {
		return string(r)
	}
	return s
}

func parseNumber(s string) any {
	s = strings.ReplaceAll(s, "_", "")
	base := 10
	if len(s) > 1 && strings.Contains("xXoObB", s[1:2]) {
		base = 0
	} else if strings.ContainsAny(s, ".eE") {
		f, _ := strconv.ParseFloat(s, 64)
		return f
	}
	n, err := strconv.ParseInt(s, base, 64)
	if err != nil {
		fail("the integer %s does not fit in 64 bits", s)
	}
	return n
}
