package rules_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/rules"
)

func TestTheIndexIsRightAfterEveryChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aaabéè/**?[]!")), 0, 6, -1), 1, 40).Draw(t, "patterns")
		tags := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aaabéè/[]")), 0, 6, -1), 5, 5).Draw(t, "tags")
		var index rules.Index[string]
		held := map[string]string{}
		for _, pattern := range rapid.SliceOfN(rapid.SampledFrom(patterns), 20, 100).Draw(t, "changes") {
			if got := index.Get(pattern); got != held[pattern] {
				t.Fatalf("%q has %q, want %q", pattern, got, held[pattern])
			}
			if rapid.Bool().Draw(t, "put") {
				held[pattern] = "=" + pattern
				index.Put(pattern, held[pattern])
			} else {
				delete(held, pattern)
				index.Delete(pattern)
			}
			for _, tag := range append(tags, pattern) {
				var got []string
				index.Match(tag, func(v string) { got = append(got, v[1:]) })
				slices.Sort(got)
				want := slices.DeleteFunc(slices.Sorted(maps.Keys(held)), func(pattern string) bool { return !glob.Match(pattern, tag) })
				if !slices.Equal(got, want) {
					t.Fatalf("%q matches %q, want %q", tag, got, want)
				}
			}
		}
		for pattern := range held {
			index.Delete(pattern)
		}
		if !index.Empty() {
			t.Fatal("nodes are left without a pattern")
		}
	})
}

func TestTheIndexTakesPatternsThatAreNoUTF8(t *testing.T) {
	var index rules.Index[string]
	patterns := []string{"a\xc3", "a\xc3\xa9", "a\xc3b", "a\xff", "\xc3", "é", "a\ufffd"}
	for _, pattern := range patterns {
		index.Put(pattern, pattern)
	}
	for _, pattern := range patterns {
		if got := index.Get(pattern); got != pattern {
			t.Errorf("%q has %q", pattern, got)
		}
	}
}
