package value

import (
	"bytes"
	"math"
	"testing"
	"unsafe"
)

func TestSharingChangesNoValue(t *testing.T) {
	spelled := NewDict()
	spelled.Put(Entry{Key: "n", Value: int64(420), Raw: "0644"})
	makers := []func() any{
		func() any { return nil },
		func() any { return int64(1) },
		func() any { return 1.0 },
		func() any { return true },
		func() any { return 0.0 },
		func() any { return math.Copysign(0, -1) },
		func() any { return "x" },
		func() any { return Marked("x", Secret) },
		func() any { return Marked("x", Event) },
		func() any { return NewList("x") },
		func() any { return NewList("x", "y") },
		func() any { return NewList(Marked("x", Secret)) },
		func() any { return NewDict() },
		func() any { return NewDict("a", 1, "b", 2) },
		func() any { return NewDict("b", 2, "a", 1) },
		func() any { return NewDict("a", 1) },
		func() any { return NewDict(Marked("a", Event), 1) },
		func() any { return NewDict("n", 420) },
		func() any { return spelled.DeepCopy() },
	}
	stored := func(d *Dict) []byte {
		data, err := Box{V: d}.MarshalBinary()
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for i, own := range makers {
		for j, other := range makers {
			d, like := NewDict("v", own()), NewDict("v", other())
			before := stored(d)
			if same := d.Share(like); same != (i == j) || !bytes.Equal(stored(d), before) {
				t.Errorf("%s beside %s: same is %v, and it became %s", Show(own()), Show(other()), same, Show(d))
			}
			if i == j && d.Get("v") != like.Get("v") {
				t.Errorf("%s is still held twice", Show(own()))
			}
		}
	}
}

func TestASharedDictKeepsNoPartOfItsEncoding(t *testing.T) {
	const part = "a part of one large string"
	d := NewDict("text", Marked(part, Event), "longer", NewList("x", part), "other kind", NewDict("k", part), part, NewList(part))
	d.Share(NewDict("text", Marked("x", Event), "longer", NewList("x"), "other kind", 1))
	for i, v := range []any{d.Get("text"), d.Get("longer").(*List).Items[1], d.Dict("other kind").Get("k"), d.Keys()[3], d.Get(part).(*List).Items[0]} {
		if s, _ := String(v); s != part || unsafe.StringData(s) == unsafe.StringData(part) {
			t.Errorf("string %d is %q, or was not copied", i, s)
		}
	}
}
