package value

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestADictFindsItsKeysThroughEveryChange(t *testing.T) {
	// The spellings of one key, which is named by its first.
	var keys [][]any
	for i := range 40 {
		name := strconv.Itoa(i)
		keys = append(keys, []any{name, Marked(name, Event)}, []any{int64(i), float64(i)}, []any{Tuple{name}})
	}
	random, d := rand.New(rand.NewPCG(3, 4)), NewDict()
	var order []int
	for range 5000 {
		k := random.IntN(len(keys))
		switch action := random.IntN(10); {
		case action == 0:
			d = d.Clone()
		case action < 5:
			if action < 3 && len(order) > 0 {
				k = order[len(order)-1]
			}
			d.Delete(keys[k][0])
			order = slices.DeleteFunc(order, func(other int) bool { return other == k })
		default:
			d.Set(keys[k][random.IntN(len(keys[k]))], int64(k))
			if !slices.Contains(order, k) {
				order = append(order, k)
			}
		}
		for k, spellings := range keys {
			if got, want := d.find(spellings[len(spellings)-1]), slices.Index(order, k); got != want || d.Len() != len(order) {
				t.Fatalf("%s is at %d of %d, want %d of %d", Repr(spellings[0]), got, d.Len(), want, len(order))
			}
		}
	}
}
