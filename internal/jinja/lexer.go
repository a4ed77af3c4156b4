package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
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
	text     string // what is left
	line     int
	closer   string // what ends the tag that is open, or ""
	brackets int
}

var (
	opener    = regexp.MustCompile(`\{[{%#]`)
	rawBegin  = regexp.MustCompile(`^\{%[-+]?\s*raw\s*(-%\}\s*|%\})`)
	rawEnd    = regexp.MustCompile(`(\s*\{%-|\{%\+?)\s*endraw\s*(-%\}\s*|\+?%\})`)
	word      = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)
	number    = regexp.MustCompile(`^(0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+|\d[\d_]*(\.\d[\d_]*)?([eE][-+]?\d+)?)`)
	operators = regexp.MustCompile(`^(//|\*\*|[=!<>]=|[-+*/%~<>=.,:;|()\[\]{}])`)
	escape    = regexp.MustCompile(`(?s)\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-7]{1,3}|.)`)
)

func (l *lexer) take(n int) string {
	taken := l.text[:n]
	l.text = l.text[n:]
	l.line += strings.Count(taken, "\n")
	return taken
}

func (l *lexer) skipSpace() { l.take(len(l.text) - len(strings.TrimLeftFunc(l.text, unicode.IsSpace))) }

func (l *lexer) next() token {
	if l.closer != "" {
		return l.inTag()
	}
	for l.text != "" {
		t := token{kind: tokenText, line: l.line}
		at := opener.FindStringIndex(l.text)
		switch {
		case at == nil:
			t.text = l.take(len(l.text))
		case at[0] > 0:
			if t.text = l.take(at[0]); strings.HasPrefix(l.text[2:], "-") {
				t.text = strings.TrimRightFunc(t.text, unicode.IsSpace)
			}
		case l.text[1] == '#':
			l.comment()
		case rawBegin.MatchString(l.text):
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

func (l *lexer) comment() {
	end := strings.Index(l.text[2:], "#}")
	if end < 0 {
		fail("the comment is never closed with #}")
	}
	if strings.HasSuffix(l.take(end+4), "-#}") {
		l.skipSpace()
	}
}

func (l *lexer) raw() token {
	l.take(len(rawBegin.FindString(l.text)))
	end := rawEnd.FindStringIndex(l.text)
	if end == nil {
		fail("raw is never closed with endraw")
	}
	t := token{kind: tokenText, line: l.line, text: l.text[:end[0]]}
	l.take(end[1])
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
		for _, closer := range []string{l.closer, "-" + l.closer, "+" + l.closer} {
			if strings.HasPrefix(l.text, closer) {
				t.kind, t.text, l.closer = tokenEnd, l.take(len(closer)), ""
				if closer[0] == '-' {
					l.skipSpace()
				}
				return t
			}
		}
	}
	if l.text[0] == '"' || l.text[0] == '\'' {
		t.kind, t.text = tokenLiteral, l.quoted()
		t.literal = escape.ReplaceAllStringFunc(t.text[1:len(t.text)-1], unescape)
	} else if s := word.FindString(l.text); s != "" {
		t.kind, t.text = tokenName, l.take(len(s))
	} else if s := number.FindString(l.text); s != "" {
		t.kind, t.text, t.literal = tokenLiteral, l.take(len(s)), parseNumber(s)
	} else if s := operators.FindString(l.text); s != "" {
		t.kind, t.text = tokenOperator, l.take(len(s))
		if strings.Contains("([{", s) {
			l.brackets++
		} else if strings.Contains(")]}", s) {
			l.brackets = max(0, l.brackets-1)
		}
	} else {
		fail("unexpected character %q", []rune(l.text[:min(4, len(l.text))])[0])
	}
	return t
}

func (l *lexer) quoted() string {
	for i := 1; i < len(l.text); i++ {
		if l.text[i] == '\\' {
			i++
		} else if l.text[i] == l.text[0] {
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
