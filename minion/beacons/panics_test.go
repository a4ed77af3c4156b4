package beacons

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestABeaconThatPanicsIsStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []time.Duration
		began := time.Now()
		set := &Set{Host: Host{
			ID: "web1", Log: slog.New(slog.DiscardHandler), Interval: time.Hour,
			Functions: func() Functions { return machine{began} },
			Send: func(string, *value.Dict) error {
				sent = append(sent, time.Since(began))
				if len(sent) == 1 {
					panic("as asked")
				}
				return nil
			},
		}}
		ctx, stop := context.WithCancel(t.Context())
		set.Apply(ctx, written(t, "own: [{a: 1}]").(*value.Dict))
		time.Sleep(3 * crashPause)
		stop()
		set.Wait()
		if want := []time.Duration{0, crashPause}; !slices.Equal(sent, want) {
			t.Errorf("sent at %v, want %v", sent, want)
		}
	})
}
