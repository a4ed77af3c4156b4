package thorium

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/wire"
)

func TestAPanicCostsOnlyTheEventThatCausesIt(t *testing.T) {
	has := func(b batch, seq uint64) bool {
		return slices.ContainsFunc(b.events, func(e event) bool { return e.Seq == seq })
	}
	for name, c := range map[string]struct {
		panics, stale func(batch) bool
		want          string
	}{
		"none":        {want: "[1 2 3 4 5] up to 9, failed: false"},
		"two events":  {panics: func(b batch) bool { return has(b, 2) || has(b, 5) }, want: "[1 3 4] up to 9, failed: false"},
		"every pass":  {panics: func(batch) bool { return true }, want: "[] up to 0, failed: true"},
		"then a stop": {func(b batch) bool { return has(b, 2) }, func(b batch) bool { return has(b, 4) }, "[1] up to 2, failed: true"},
	} {
		whole := batch{end: 9}
		for seq := range uint64(5) {
			whole.events = append(whole.events, event{Logged: wire.Logged{Seq: seq + 1}})
		}
		var counted []uint64
		engine := &Engine{Log: slog.New(slog.DiscardHandler)}
		cursor, _, err := engine.work(whole, func(b batch) (bool, error) {
			if c.panics != nil && c.panics(b) {
				panic("a bug")
			}
			if c.stale != nil && c.stale(b) {
				return false, errStale
			}
			if b.more != (b.end < whole.end) {
				t.Errorf("%s: the pass up to %d is told that more events wait: %v", name, b.end, b.more)
			}
			for _, e := range b.events {
				counted = append(counted, e.Seq)
			}
			return false, nil
		})
		if got := fmt.Sprintf("%v up to %d, failed: %v", counted, cursor, err != nil); got != c.want {
			t.Errorf("%s: counted %s; want %s", name, got, c.want)
		}
	}
}
