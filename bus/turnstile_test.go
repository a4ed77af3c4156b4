package bus

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPlaceIsFreedOnceByLeavingOrByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began, freed := newPlaces(2, time.Minute), time.Now(), make(chan string, 8)
		take := func(name string) func() { return p.take(nil, func() { freed <- name }) }
		stalled, quick := take("stalled"), take("quick")
		abandoned := make(chan struct{})
		close(abandoned)
		if p.take(abandoned, nil) != nil {
			t.Fatal("a third has a place")
		}
		time.Sleep(time.Second)
		quick()
		quick()
		take("next")
		if waited := time.Since(began); waited != time.Second {
			t.Fatalf("a place that was left was had after %v", waited)
		}
		take("last")
		if waited := time.Since(began); waited != time.Minute {
			t.Fatalf("the stalled one's place was had after %v", waited)
		}
		stalled()
		if synctest.Wait(); len(freed) != 2 || <-freed != "quick" || <-freed != "stalled" {
			t.Fatal("a place was not freed exactly once")
		}
	})
}
