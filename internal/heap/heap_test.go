package heap

import (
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

func TestPercentFollowsTheHeap(t *testing.T) {
	for live, want := range map[uint64]int{0: 1600, 4 << 20: 1600, 64 << 20: 100, 1 << 30: 100} {
		if got := percentFor(live); got != want {
			t.Errorf("%d bytes get %d%%, want %d%%", live, got, want)
		}
	}
}

func TestALargeProcessGrowsByASixth(t *testing.T) {
	if small, large := limitFor(6<<20), limitFor(600<<20); small != 70<<20 || large != 700<<20 {
		t.Errorf("the limits are %d and %d MiB", small>>20, large>>20)
	}
}

func TestHeadroomIsTakenWhenBusyAndGivenBack(t *testing.T) {
	debug.SetGCPercent(100)
	p := &pacer{}
	p.watch()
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
