package store

import (
	"maps"
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/wire"
)

// A job's row takes some of its fields from another package, and all must keep their numbers.
func TestTheFieldNumbersOfAJob(t *testing.T) {
	data, err := wire.Encoding.Marshal(&Job{
		Progress: batch.Progress[string]{Queue: []string{"a"}, Turns: map[string]*batch.Turn{"b": {}}, Halted: true, Held: true, NextTurn: 1},
		Answered: []string{"c"}, Missing: map[string]wire.Verdict{"c": wire.Lost}, Ended: 1, Waiting: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	var fields map[int]any
	if err := wire.Decoding.Unmarshal(data, &fields); err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(fields)); !slices.Equal(got, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}) {
		t.Errorf("the fields are %v", got)
	}
}
