package batch

import (
	"slices"
	"testing"
	"time"
)

func TestTurns(t *testing.T) {
	policy := Policy{Size: 2, Wait: 10 * time.Microsecond, TTL: 5 * time.Microsecond, Failhard: true}
	var p Progress[string]
	expect := func(what string, got []string, want ...string) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}
	expect("the start", p.Start(policy, []string{"a", "b", "c", "d"}, 0), "a", "b")

	next, _ := p.End(policy, "b", false, 1)
	expect("a success", next, "c")
	if got := *p.Turns["c"]; got != (Turn{From: 11, Deadline: 16}) {
		t.Errorf("the turn after the pause is %v", got)
	}
	if _, ok := p.End(policy, "b", true, 2); ok || p.Halted {
		t.Error("a target ended twice")
	}

	p.Hold(policy, true, 3)
	expect("the queue of a held batch", p.Queue, "c", "d")
	p.Hold(policy, false, 4)
	if from := p.Turns["c"].From; from != 11 {
		t.Errorf("after a hold the turn begins at %d, want the end of the pause", from)
	}

	next, _ = p.End(policy, "a", true, 5)
	expect("a failure", next)
	expect("not begun", p.NotBegun(5), "c", "d")
	for _, target := range p.NotBegun(5) {
		p.End(policy, target, true, 5)
	}
	if !p.Done() {
		t.Errorf("targets are left: %+v", p)
	}
}

func TestASubsetTakesPreferredTargetsFirst(t *testing.T) {
	got := Subset([]int{1, 2, 3, 4, 5, 6}, 3, func(n int) bool { return n%2 == 0 })
	slices.Sort(got)
	if !slices.Equal(got, []int{2, 4, 6}) {
		t.Errorf("the subset is %v", got)
	}
}
