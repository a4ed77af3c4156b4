package batch

import "testing"

func TestABatchIsRoundedDown(t *testing.T) {
	for batch, want := range map[string]int{"50%": 1, "1%": 1, "99%": 2, "100%": 3, "2.5": 2, "7": 3} {
		if got, err := Size(batch, 3); got != want || err != nil {
			t.Errorf("a batch of %s of 3 is %d, %v; want %d", batch, got, err, want)
		}
	}
}
