package bus

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestSlotIsFreedOnceByReleaseOrByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newLimiter(2, time.Minute), time.Now()
		stalled, quick := p.take(nil), p.take(nil)
		abandoned := make(chan struct{})
		close(abandoned)
		if p.take(abandoned) != nil {
			t.Fatal("a third has a slot")
		}
		time.Sleep(time.Second)
		quick()
		quick()
		p.take(nil)
		if waited := time.Since(began); waited != time.Second {
			t.Fatalf("a released slot was taken after %v", waited)
		}
		p.take(nil)
		if waited := time.Since(began); waited != time.Minute {
			t.Fatalf("the stalled one's place was had after %v", waited)
		}
		stalled()
		if p.take(abandoned) != nil {
			t.Fatal("a slot was freed twice")
		}
	})
}
