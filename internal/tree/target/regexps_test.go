package target

import (
	"errors"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
)

func TestATimeOutIsAnErrorAndUsesUpTheTargetsTime(t *testing.T) {
	t.Parallel()
	parsed, err := Parse(`not E@(\w+-?)+\.prod$`, "compound", nil)
	if err != nil {
		t.Fatal(err)
	}
	// The second id would be judged at once, if it were tried.
	for _, id := range []string{strings.Repeat("a", 60), "b"} {
		if matched, err := parsed.Match(Minion{ID: id}); matched || !errors.Is(err, pyre.ErrTimeout) {
			t.Errorf("%s: got %v, %v; want a time-out", id, matched, err)
		}
	}
}

func TestAResolutionKnowsWhenItNoLongerHolds(t *testing.T) {
	parsed, err := Parse(`P@role:web.* and not E@old and G@up:True`, "compound", nil)
	if err != nil {
		t.Fatal(err)
	}
	minion := func(id, role string, up bool) Minion {
		return Minion{ID: id, Grains: value.NewDict("role", role, "up", up)}
	}
	r := Resolution{Target: parsed}
	r.Match([]Minion{minion("a", "web", true), minion("b", "db", true), minion("old", "web", true)})
	for i, c := range []struct {
		Minion
		matched, current bool
	}{
		{minion("a", "web", true), true, true},
		{minion("old", "web", true), false, true},
		{minion("a", "web", false), false, true},
		{minion("a", "db", true), false, true},
		{minion("a", "cache", true), true, false},
		{minion("new", "web", true), false, false},
	} {
		if matched, current := r.Recall(c.Minion); matched != c.matched || current != c.current {
			t.Errorf("case %d: got %v, %v; want %v, %v", i, matched, current, c.matched, c.current)
		}
	}
}
