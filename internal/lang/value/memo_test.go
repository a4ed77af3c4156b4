package value_test

import (
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestAMemoFindsAFactOnceForEachLongList(t *testing.T) {
	var memo value.Memo[int]
	long, other, short := value.NewList(make([]any, 100)...), value.NewList(make([]any, 100)...), value.NewList()
	calls := 0
	var got []int
	for _, v := range []any{long, other, long, short, short, other} {
		got = append(got, memo.Of(v, func() int {
			calls++
			return calls
		}))
	}
	if want := []int{1, 2, 1, 3, 4, 2}; !slices.Equal(got, want) {
		t.Errorf("the facts are %v, want %v", got, want)
	}
}

func TestMarkingsAreThoseOfEachValueThatSharesAList(t *testing.T) {
	list := value.NewList(append(make([]any, 100), value.Marked("hunter2", value.Secret))...)
	base := value.NewDict("app", value.NewDict("list", list))
	for _, over := range []*value.Dict{
		nil, value.NewDict("app", value.NewDict(value.Marked("host", value.Event), 1)), value.NewDict("app", value.NewDict("list", 1)), nil,
	} {
		v := value.Overlay(base, over, false)
		if got := value.MarkingsOf(v); got.Marks != value.Marks(v) || len(got.Secrets) != len(value.SecretsIn(v)) {
			t.Errorf("with %s over it the markings are %v", value.Repr(over), got)
		}
	}
}

func TestOverlayGivesWhatMergeDoesAndChangesNothing(t *testing.T) {
	base := value.NewDict("a", value.NewDict("list", value.NewList("x"), "kept", 1), "b", value.NewDict("c", 1), "d", 1)
	over := value.NewDict("new", 1, "d", value.NewDict("e", 1), "b", 2, "a", value.NewDict("list", value.NewList("y", "x")))
	before := value.Repr(value.NewList(base, over))
	for _, joinLists := range []bool{false, true} {
		want := base.DeepCopy()
		value.Merge(want, over, joinLists)
		if got := value.Overlay(base, over, joinLists); value.Repr(got) != value.Repr(want) || value.Repr(value.NewList(base, over)) != before {
			t.Errorf("got %s, want %s", value.Repr(got), value.Repr(want))
		}
	}
}
