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

func TestStacksTakeThePlaceOfGarbage(t *testing.T) {
	for _, c := range []struct{ needed, stacks, want uint64 }{{6, 1, 70}, {600, 1, 1000}, {600, 300, 1000}, {600, 500, 1150}} {
		if got := limitFor(c.needed<<20, c.stacks<<20); got != int64(c.want<<20) {
			t.Errorf("%d MiB and %d of stacks have a limit of %d, want %d", c.needed, c.stacks, got>>20, c.want)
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
