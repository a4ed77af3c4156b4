package heap

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func percent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestPaceFollowsTheHeapAndTheStacks(t *testing.T) {
	const none = math.MaxInt64 >> 20
	for _, c := range []struct {
		needed, stacks, scanned uint64
		busy                    bool
		percent                 int
		limit                   int64
	}{
		{6, 1, 4, false, 100, 70}, {6, 1, 4, true, 1600, 70}, {70, 40, 64, true, 100, 142}, {600, 1, 500, true, 100, 1000},
		{20, 100, 32, false, 100, none}, {200, 100, 160, true, 25, none}, {800, 600, 800, false, 20, none},
	} {
		percent, limit := usage{c.needed << 20, c.stacks << 20, c.scanned << 20}.pace(c.busy)
		if percent != c.percent || limit>>20 != c.limit {
			t.Errorf("%+v: got %d%% and %d MiB", c, percent, limit>>20)
		}
	}
}

func TestHeadroomIsTakenWhenBusyAndGivenBack(t *testing.T) {
	debug.SetGCPercent(100)
	p := &pacer{}
	p.arm()
	for deadline := time.Now().Add(time.Minute); percent() == 100; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("one collection after another did not raise the percentage")
		}
	}
	for deadline := time.Now().Add(time.Minute); percent() != 100; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("an idle process stays at %d%%", percent())
		}
	}
}
