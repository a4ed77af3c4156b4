package requisite

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPrereqOnStatesThatNeedOneAnother(t *testing.T) {
	for text, want := range map[string]string{
		"A.ok: prereq: [B, C]; B.change; C.change: require: [B]":                         "A B C",
		"A.ok: prereq: [B, C]; B.ok; C.ok: require: [B]":                                 "A- B C",
		"C.change: require: [B], prereq_in: [A]; B.change: prereq_in: [A]; A.ok":         "A B C",
		"A.ok: prereq: [C]; B.ok: require: [A]; C.change: require: [B]":                  "A B C",
		"A.ok: prereq: [C]; B.change: require: [A]; C.change: onchanges: [B]":            "A B C",
		"A.ok: prereq: [C]; B.ok: require: [A]; C.change: onchanges: [B]":                "A- B C-",
		"A.ok: prereq: [C]; B.ok: require: [A, D]; C.change: require: [B]; D.change":     "D A B C",
		"A.ok: prereq: [C]; B.ok: prereq: [D]; C.change: require: [B]; D.ok: watch: [A]": "A B- C D",
		"A.ok: prereq: [B]; B.change; C.ok: prereq: [D]; D.change: onchanges: [B]":       "A B C D",
		"A.ok: prereq: [B], require: [B]; B.ok":                                          "a.sls:1: the requisites form a cycle: 'A' needs 'B' needs 'A'",
		"A.ok: prereq: [B]; B.ok: prereq: [A]":                                           "a.sls:1: the requisites form a cycle: 'A' needs 'B' needs 'A'",
	} {
		plan, err := planOf(strings.Split(text, "; ")...)
		got := trace(plan)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

// If each prereq names a later state and each other requisite an earlier one, there is an order that satisfies all.
func TestRequisitesThatAnOrderSatisfiesAreNoCycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(2, 10).Draw(t, "steps")
		lines := make([]string, count)
		for i := range lines {
			lines[i] = fmt.Sprintf("s%d.change: parallel: false", i)
			for _, kind := range []string{"prereq", "require", "onchanges"} {
				var targets []string
				for j := range count {
					if j != i && j > i == (kind == "prereq") && rapid.IntRange(0, 3).Draw(t, "edge") == 3 {
						targets = append(targets, fmt.Sprint("s", j))
					}
				}
				lines[i] += fmt.Sprintf(", %s: [%s]", kind, strings.Join(targets, ", "))
			}
		}
		plan, err := planOf(rapid.Permutation(lines).Draw(t, "order")...)
		if got := trace(plan); err != nil || len(strings.Fields(got)) != count || strings.Contains(got, "-") {
			t.Fatalf("got %q and %v, want every state to run", got, err)
		}
	})
}
