package value

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func drawValue(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, 5+2*min(depth, 1)).Draw(t, "kind") {
	case 0:
		return nil
	case 1:
		return rapid.Bool().Draw(t, "bool")
	case 2:
		return rapid.Int64().Draw(t, "int")
	case 3:
		return rapid.Float64().Draw(t, "float")
	case 4:
		return string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case 5:
		return Concat("a", Marked(rapid.String().Draw(t, "text"), Mark(rapid.IntRange(1, 7).Draw(t, "mark"))), "b")
	case 6:
		return NewList(drawValue(t, depth-1), drawValue(t, depth-1))
	}
	d := NewDict(drawValue(t, 0), drawValue(t, depth-1))
	d.Put(Entry{Key: "mode", Value: int64(644), Raw: "0644"})
	return d
}

func TestCodecKeepsOrderMarksAndSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := drawValue(t, 3)
		data, err := Box{v}.MarshalBinary()
		var back Box
		if err != nil || back.UnmarshalBinary(data) != nil || !reflect.DeepEqual(back.V, v) {
			t.Fatalf("%s came back as %s, %v", Repr(v), Repr(back.V), err)
		}
		if back.UnmarshalBinary(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]) == nil {
			t.Fatal("a cut-off value was accepted")
		}
	})
}

func TestCheckCommand(t *testing.T) {
	risky, inert := Marked("a; b", Event), Marked("web-1.example", Event)
	quoted := ShellQuote(risky)
	for _, c := range []struct {
		command any
		safe    bool
	}{
		{Concat("echo ", inert), true}, {Concat("echo '", inert, "'"), true}, {Concat("echo ", Marked("a; b", Secret)), true},
		{Concat("echo ", quoted), true}, {Concat(`echo "x" $(id `, quoted, ")"), true}, {Concat("# c\necho ", quoted), true},
		{Concat("echo ", risky), false}, {Concat("echo '", quoted, "'"), false}, {Concat(`echo "`, quoted, `"`), false},
		{Concat("echo `a ", quoted, "`"), false}, {Concat(`echo \`, quoted), false}, {Concat("echo $", quoted), false},
		{Concat("echo # ", quoted), false}, {Concat("cat <<E\n", quoted), false}, {Concat("echo $((", quoted, "))"), false},
		{Substring(quoted, 1, 5), false},
	} {
		if err := CheckCommand(c.command); (err == nil) != c.safe {
			t.Errorf("%s: %v", Str(c.command), err)
		}
	}
}

func TestSecretsAreMasked(t *testing.T) {
	v := NewDict("url", Concat("db://u:", Marked("p\nw", Secret), "@h"))
	if got := Show(v); got != "{'url': 'db://u:**********@h'}" {
		t.Errorf("Show gave %s", got)
	}
	if got := Scrub("p\nw and \"p\\nw\"", v); got != `********** and "**********"` {
		t.Errorf("Scrub gave %s", got)
	}
}

func TestWeightStopsAtSharedAndCyclicValues(t *testing.T) {
	doubled, cyclic := NewList(), NewList()
	for range 99 {
		doubled = NewList(doubled, doubled)
	}
	cyclic.Items = []any{cyclic}
	if Weight(doubled, 1e6) <= 1e6 || Weight(cyclic, 1e6) <= 1e6 || Weight(NewList("abc"), 1e6) > 100 {
		t.Error("a weight is on the wrong side of the limit")
	}
}

func TestLargeDictKeepsOrderAfterDelete(t *testing.T) {
	d := NewDict()
	for i := range int64(20) {
		d.Set(i, i)
	}
	d.Delete(int64(3))
	d.Set(4.0, "four")
	if d.Get(int64(19)) != int64(19) || d.Has(int64(3)) || d.Entries()[3].Value != "four" {
		t.Errorf("got %s", Repr(d))
	}
}

func TestMergeSharesNothing(t *testing.T) {
	dst, src := NewDict("a", NewDict("l", []string{"x"})), NewDict("a", NewDict("l", []string{"x", "y"}), "b", NewDict())
	Merge(dst, src, true)
	src.Dict("b").Set("later", nil)
	if got := Repr(dst); got != "{'a': {'l': ['x', 'y']}, 'b': {}}" {
		t.Errorf("got %s", got)
	}
}
