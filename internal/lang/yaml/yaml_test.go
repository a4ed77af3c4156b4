package yaml

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/value"
)

var documents = map[string]string{
	"":                                      "None",
	"[on, No, y, ~, None, 2031-04-05]":      "[True, False, 'y', None, 'None', '2031-04-05']",
	"[0755, 0x10, 1_0, 1:01, 1e3, 1.0e+3]":  "[755, 16, 10, 61, '1e3', 1000.0]",
	"20310405060708123456":                  "'20310405060708123456'",
	"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}": "{'a': {'x': 1, 'y': 2}, 'b': {'x': 1, 'y': 3}}",
	"---\nz: !!str 1\na: |\n  t\n...\n":     "{'z': '1', 'a': 't\\n'}",
}

func TestParse(t *testing.T) {
	for text, want := range documents {
		if got, err := Parse("f", text); err != nil || value.Repr(got) != want {
			t.Errorf("%q: got %s, %v", text, value.Repr(got), err)
		}
	}
}

func TestErrors(t *testing.T) {
	bomb := func(seed string, levels int) string {
		text := "- &a0 " + seed + "\n"
		for i := range levels {
			text += fmt.Sprintf("- &a%d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		}
		return text
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3":   "f:3: the key 'a' is repeated; it is first on line 1",
		"a:\u00a01\nb: 2":    "f:1: the line has a no-break space",
		"```yaml\na: 1\n```": "f:1: the line is a Markdown fence",
		"a:\n\tb: 1":         "f:2: the line is indented with a tab",
		"z: 0\na:\n  b:\n    - 1\n    - 2\n   c: 3\nd: 4": "f:6: bad YAML",
		"a: 1\nb: [1, 2\nc: 3":                            "f:2: bad YAML",
		"a: 1\nb: *":                                      "f:2: ",
		"a: 1\n---\nb: 2":                                 "f:2: a second YAML document",
		"a: {{ b }}":                                      "f:1: a list or map cannot be a key",
		"a: !foo 1":                                       "f:1: the YAML tag is not known;",
		"a: 1\nb: *hunter2":                               "f:2: the alias names no anchor;",
		"&a [*a]":                                         "nested more than",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested more than",
		bomb("x", 40):                       "aliases expand",
		bomb(strings.Repeat("x", 1<<20), 5): "aliases expand",
	} {
		if _, err := Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestMarkedTextIsNotParsed(t *testing.T) {
	x := value.Marked("1\nb: [2", value.Event)
	got, err := Parse("f", value.Concat("a: ", x, "\nc: 'in ", x, "'"))
	if want := `{'a': '1\nb: [2', 'c': 'in 1\nb: [2'}`; value.Repr(got) != want || value.Marks(got) != value.Event {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
}

func TestKeywords(t *testing.T) {
	args, kwargs := Keywords([]any{"a=[1]", "b==c", value.Marked("d=1", value.Event), value.Concat("e=", value.Marked("[1]", value.Event))})
	if got := value.Repr(value.Tuple(args)) + value.Repr(kwargs); got != "('b==c', 'd=1'){'a': [1], 'e': '[1]'}" {
		t.Errorf("got %s", got)
	}
}

func TestKeywordsOfPrintedValues(t *testing.T) {
	word := value.Marked(`x", b: [`, value.Event)
	printed := value.Printed(`"x\", b: ["`, word)
	for _, c := range []struct {
		parts []any
		want  string
	}{
		{[]any{"- 'k=", value.NewDict("a", word), "'"}, `{'k': {'a': 'x", b: ['}}`},
		{[]any{"- k=", printed}, `{'k': 'x", b: ['}`},
		{[]any{`- 'k={"a": `, printed, `, "c": "`, word, `"}'`}, `{'k': {'a': 'x", b: [', 'c': 'x", b: ['}}`},
		{[]any{"- k=[", value.NewList(word), "]"}, `{'k': [['x", b: [']]}`},
		{[]any{"- k=", value.Marked("{a: 1}", value.Event)}, "{'k': '{a: 1}'}"},
		{[]any{"- k=[ -n ", value.Marked("a", value.Event), " ]"}, "{'k': '[ -n a ]'}"},
	} {
		parsed, err := Parse("", value.Concat(c.parts...))
		if err != nil {
			t.Fatal(err)
		}
		list, _ := value.Items(parsed)
		var stored value.Box
		if data, err := (value.Box{V: Settled(list)}).MarshalBinary(); err != nil || stored.UnmarshalBinary(data) != nil {
			t.Fatalf("%s cannot be stored", c.want)
		}
		restored, _ := value.Items(stored.V)
		for _, words := range [][]any{list, restored} {
			if _, got := Keywords(words); value.Repr(got) != c.want || value.Marks(got) != value.Event {
				t.Errorf("got %s with the marks %d, want %s", value.Repr(got), value.Marks(got), c.want)
			}
		}
	}
}

func drawValue(t *rapid.T, depth int) any {
	pieces := rapid.SampledFrom([]string{
		"a", " ", "\n", "\r", "\t", ":", "-", "?", "#", "'", `"`, `\`, ",", "[", "no", "07", "1.5", "<<", "é", "😀", "\u2028", "\xff",
		"enough words to make a line fold somewhere",
	})
	switch rapid.IntRange(0, 2+2*min(depth, 1)).Draw(t, "kind") {
	case 0:
		return rapid.SampledFrom([]any{nil, true, int64(-3), 1e20, 0.5}).Draw(t, "scalar")
	case 3:
		return value.NewList(drawValue(t, depth-1), drawValue(t, depth-1), value.NewDict())
	case 4:
		return value.NewDict(drawValue(t, 0), drawValue(t, depth-1), drawValue(t, 0), drawValue(t, depth-1))
	}
	return strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "text"), "")
}

func TestFormatIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := drawValue(t, 3)
		for _, style := range []Style{{}, {Flow: true}, {FlowLeaves: true, ASCII: true, Indent: 4, Width: 20}} {
			text, _ := style.Format(v)
			if back, err := Parse("f", text); err != nil || !value.Equal(back, v) {
				t.Fatalf("%s is written as\n%s\nand read as %s, %v", value.Repr(v), text, value.Repr(back), err)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for text := range documents {
		f.Add(text, "")
		f.Add("k: \"", text)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		// Whatever the document, a hole is filled or refused, and its word never shows.
		text := value.Concat(before, value.Marked("x\n", value.Event), after)
		got, err := Document{File: "f", Text: text, Lines: func(int) int { return 1 }}.Parse()
		if err == nil && strings.Contains(value.Repr(got), holeStart) {
			t.Errorf("got %s", value.Repr(got))
		}
		if v, err := Parse("f", before+after); err == nil {
			written, _ := Style{}.Format(v)
			if back, err := Parse("f", written); err != nil || !value.Equal(back, v) {
				t.Errorf("%s is written as %q and read as %s, %v", value.Repr(v), written, value.Repr(back), err)
			}
		}
	})
}
