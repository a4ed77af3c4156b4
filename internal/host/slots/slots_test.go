package slots

import (
	"context"
	"errors"
	"testing"
)

func wantHeld(t *testing.T, want string, slots ...*Slot) {
	t.Helper()
	got := ""
	for _, s := range slots {
		got += map[bool]string{true: "y", false: "n"}[s.Held()]
	}
	if got != want {
		t.Fatalf("held: %s, want %s", got, want)
	}
}

func TestSlotsAreGrantedInOrder(t *testing.T) {
	pool := NewPool(1)
	a, b, c, d := pool.Request(nil), pool.Request(nil), pool.Request(nil), pool.Request(nil)
	wantHeld(t, "ynnn", a, b, c, d)
	b.Release()
	wantHeld(t, "nn", c, d)
	a.Release()
	a.Release()
	wantHeld(t, "yn", c, d)
}

func TestNestedWorkRunsInAFullPool(t *testing.T) {
	pool := NewPool(1)
	outer, other := pool.Request(nil), pool.Request(nil)
	first, second := pool.Request(outer), pool.Request(outer)
	innermost := pool.Request(first)
	wantHeld(t, "yynn", first, innermost, second, other)
	innermost.Release()
	first.Release()
	wantHeld(t, "yn", second, other)
}

func TestWorkThatOutlivesItsSlotStillCounts(t *testing.T) {
	pool := NewPool(1)
	outer := pool.Request(nil)
	inner, other := pool.Request(outer), pool.Request(nil)
	outer.Release()
	late := pool.Request(outer)
	wantHeld(t, "nn", other, late)
	inner.Release()
	wantHeld(t, "yn", other, late)
}

func TestProgramsNestWhenAllSlotsAreTaken(t *testing.T) {
	var ctx context.Context
	acquire := func(outer context.Context) {
		inner, release, err := Acquire(outer)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(release)
		ctx = inner
	}
	for range maxShared {
		acquire(t.Context())
	}
	extra := shared.Request(nil)
	defer extra.Release()
	wantHeld(t, "n", extra)
	for range 3 {
		acquire(ctx)
	}
	acquire(Reserved(t.Context()))

	killed := errors.New("killed")
	waiting, cancel := context.WithCancelCause(t.Context())
	go cancel(killed)
	if _, _, err := Acquire(waiting); !errors.Is(err, killed) {
		t.Fatalf("got %v, want the cause of the cancellation", err)
	}
}
