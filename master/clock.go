package master

import (
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// stepWarningPeriod is how long status shows a step of the clock.
const stepWarningPeriod = 24 * time.Hour

func (t *term) observeClock(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		tx.After(func() { t.tookOver.Store(true) })
	case *record.ClockStep:
		tx.After(func() {
			t.log.Warn("the wall clock was stepped; dates follow it, and durations are not affected", "by", duration(body.By).String())
		})
	}
}

// reportedTime returns the log's time for the other members, or 0 unless this one leads.
func (t *term) reportedTime() int64 {
	if !t.tookOver.Load() {
		return 0
	}
	return t.store.Now()
}

// followLeaderClock follows the leader's clock, so that this member can continue it whatever its own wall clock shows.
func (t *term) followLeaderClock() {
	for member, report := range t.bus.Reports() {
		if report.Now != 0 && member != t.cluster.Self {
			t.store.HearTime(report.Now + report.Age.Microseconds())
		}
	}
}

// clockWarnings describes the last step of the clock, if that was recent.
func (t *term) clockWarnings() []string {
	steps := t.store.Folded().Clock.Steps
	if len(steps) == 0 {
		return nil
	}
	last := steps[len(steps)-1]
	age := duration(t.store.Now() - last.Time)
	if age > stepWarningPeriod {
		return nil
	}
	return []string{fmt.Sprintf("the leader's clock was stepped by %v, %v ago", duration(last.By), age.Round(time.Second))}
}

func duration(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
