package value

import "testing"

func TestRepeatsOfSecretsAreMarked(t *testing.T) {
	finder := NewFinder([]string{"sesame", "sesame-long", "amend", "x"})
	for _, c := range []struct {
		v    any
		want string
	}{
		{"open sesame", "'open **********'"},
		{"sesame-long!", "'**********!'"},
		{"sesamend sesam", "'********** sesam'"},
		{"a x", "'a **********'"},
		{NewDict("sesame", NewList("a sesame", int64(1))), "{'**********': ['a **********', 1]}"},
		{Concat("a ", Marked("b sesame", Secret), " sesame"), "'a ********** **********'"},
	} {
		marked := finder.Mark(c.v)
		if got := Show(marked); got != c.want || Repr(marked) != Repr(c.v) {
			t.Errorf("%s is shown as %s, want %s", Repr(marked), got, c.want)
		}
	}
	if left := Mask(finder.Mark(Marked("$(a) sesame", Event))); Marks(Substring(left, 0, 4)) != Event {
		t.Error("event text has lost its mark")
	}
	if clean := NewList("nothing"); finder.Mark(clean) != any(clean) {
		t.Error("a value without a secret was copied")
	}
}
