package pyre

import "testing"

func TestSub(t *testing.T) {
	for _, c := range []struct{ pattern, template, text, want string }{
		{`(?P<a>x)(y)`, `\2\1\g<a>\g<0>`, "-xy-", "-yxxxy-"},
		{`(?P<q>['"]).*?(?P=q)`, `S`, `a "b'" c`, "a S c"},
		{`a\Z`, `b`, "a\n", "a\n"},
		{`a$`, `b`, "a\n", "b\n"},
		{`(?im)^A`, `\n`, "a\na", "\n\n\n"},
		{"(?x) a \\  b # c", `-`, "a b", "-"},
		{`x*`, `-`, "abxd", "-a-b--d-"},
		{`é(.)`, `\1\.`, "ñéü\xff", "ñü\\.\xff"},
		{`[][a-z\-]{,2}!`, ``, "1[-!", "1"},
		{`(?a)\w+`, `.`, "aéb", ".é."},
		{`(a)|b`, `<\1>`, "ab", "<a><>"},
		{`\<\_`, `\101`, "<_", "A"},
		{Escape("a.b [c]-$"), `x`, "a.b [c]-$", "x"},
	} {
		re, err := Compile(c.pattern, 0)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
			continue
		}
		if got, _, err := re.Sub(c.template, c.text, 0); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", c.pattern, got, err, c.want)
		}
	}
}

func TestMatchIsAnchoredAndSearchIsNot(t *testing.T) {
	flags, _ := ParseFlags("ignorecase", "8")
	re, _ := Compile("x|^B", flags)
	if m, _ := re.Match("é\nb"); m != nil {
		t.Error("Match found something past the start")
	}
	m, _ := re.Search("é\nb")
	if start, end := m.Span(0); start != 3 || end != 4 {
		t.Errorf("Search found %d:%d", start, end)
	}
}

func TestBadPatterns(t *testing.T) {
	for _, pattern := range []string{`(`, `a\`, `\q`, `(?P=x)`, `(?<n>a)`, `*`, `[a`, `a)`} {
		if _, err := Compile(pattern, 0); err == nil {
			t.Errorf("%s compiled", pattern)
		}
	}
}
