package minion

import (
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
)

func TestTheScheduleKeepsItsPlaceAndItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs, faults := schedule.Read(value.NewDict("slow", value.NewDict("function", "test.ping", "minutes", 10)), nil)
		if faults != nil {
			t.Fatal(faults)
		}
		path, began := filepath.Join(t.TempDir(), "minion.db"), time.Now()
		var mu sync.Mutex
		var starts []float64
		live := func(lifetime, jobTime time.Duration) {
			db, err := outbox.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			s, err := newScheduler(t.Context(), db, slog.New(slog.DiscardHandler), func(wire.Job) {
				mu.Lock()
				starts = append(starts, time.Since(began).Minutes())
				mu.Unlock()
				time.Sleep(jobTime)
			})
			if err != nil {
				t.Fatal(err)
			}
			s.apply(nil, false) // the job is in a pillar that comes later
			s.apply(jobs, true)
			time.Sleep(lifetime)
			s.apply(nil, false)
		}
		live(7*time.Minute, 0)
		live(39*time.Minute, 15*time.Minute)
		time.Sleep(time.Hour)
		live(time.Minute, 0)
		mu.Lock()
		defer mu.Unlock()
		if want := []float64{10, 30, 106}; !slices.Equal(starts, want) {
			t.Errorf("the job started at the minutes %v, want %v", starts, want)
		}
	})
}
