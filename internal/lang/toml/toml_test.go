package toml

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestFormatHasSaltsLayout(t *testing.T) {
	data, err := value.ParseJSON([]byte(`{"z": 1, "t": {"u": {"v": {"a": 1.5e-7}}, "e": {}}, "s": "é \"q\"\n\\", "l": [1, [true, "x"], []],
		"n": null, "arr": [{"k": 1, "sub": {"x": 2}}, {"k": 2, "in": [{"y": 1}]}], "a b": {"c": 2.0, "d": {"f": 1}}}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = "z = 1\ns = \"é \\\"q\\\"\\n\\\\\"\nl = [ 1, [ true, \"x\",], [],]\n[[arr]]\nk = 1\n\n[arr.sub]\nx = 2\n[[arr]]\nk = 2\n" +
		"[[arr.in]]\ny = 1\n\n\n[\"a b\"]\nc = 2.0\n\n[t.e]\n\n[\"a b\".d]\nf = 1\n\n[t.u.v]\na = 1.5e-7\n"
	if got, err := Format(data); got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestParseKeepsOrderAndDates(t *testing.T) {
	data, err := Parse("f", "z = [1979-05-27, 07:32:00, 1979-05-27T07:32:00Z, {y = 1, b.c = 0x10}]\na = -inf\n[[m]]\nq = 1\np = 2")
	const want = "z = [ 1979-05-27, 07:32:00, 1979-05-27T07:32:00Z, { y = 1, b = { c = 16 } },]\na = -inf\n[[m]]\nq = 1\np = 2\n\n"
	if got, failure := Format(data); got != want {
		t.Errorf("got %q, %v, %v", got, err, failure)
	}
}

func TestBadInput(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\na = 2":                           "f:2:",
		"\n\na = ":                               "f:3:",
		strings.Repeat("a.", 100_000) + "a = 1":  "nested more than",
		"a = " + strings.Repeat("[", 10_000_000): "f:1:",
	} {
		if _, err := Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %.100v, want %q", text, err, want)
		}
	}
	for _, v := range []any{"text", value.NewDict("a", value.NewList(nil, nil)), value.NewDict("a", "\xff"), value.NewDict(int64(1), 1, "1", 2)} {
		if text, err := Format(v); err == nil {
			t.Errorf("%s was written as %q", value.Repr(v), text)
		}
	}
}

func drawValue(t *rapid.T, kind, depth int) any {
	inner := func() any {
		return drawValue(t, rapid.IntRange(min(depth, 2), 4).Draw(t, "kind"), depth+rapid.IntRange(0, 1).Draw(t, "deeper"))
	}
	switch kind {
	case 0:
		d := value.NewDict()
		for _, key := range rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.StringMatching(`[ab.]{0,2}`)), 0, 3).Draw(t, "keys") {
			d.Set(key, inner())
		}
		return d
	case 1:
		list := value.NewList()
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			list.Items = append(list.Items, inner())
		}
		return list
	case 2:
		return rapid.Int64().Draw(t, "integer")
	case 3:
		return rapid.Float64().Draw(t, "float")
	}
	return rapid.String().Draw(t, "text")
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := drawValue(t, 0, 0)
		text, err := Format(data)
		if read, failure := Parse("f", text); err != nil || failure != nil || !value.Equal(read, data) {
			t.Fatalf("%s was written as %q: %v, %v", value.Repr(data), text, err, failure)
		}
	})
}
