package tasks

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitNamesOnlyWhatHasNotEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		group := NewGroup(ctx)
		release := make(chan struct{})
		group.Every("ticker", time.Second, func() {})
		group.Go("job", func() {})
		group.Go("job", func() { <-release })
		stop()
		if running := group.Wait(time.Minute); !slices.Equal(running, []string{"job"}) {
			t.Errorf("got %q, want the blocked job alone", running)
		}
		close(release)
		if running := group.Wait(time.Minute); running != nil {
			t.Errorf("%q still run", running)
		}
	})
}

func TestWaitIncludesWhatIsStartedMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group := NewGroup(t.Context())
		began := time.Now()
		group.Go("outer", func() {
			time.Sleep(time.Second)
			group.Go("inner", func() { time.Sleep(time.Second) })
		})
		running := group.Wait(time.Minute)
		if waited := time.Since(began); running != nil || waited != 2*time.Second {
			t.Errorf("got %q after %v, want nothing after 2s", running, waited)
		}
	})
}
