package master

import (
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// stepShownFor is how long status shows a step of the clock.
const stepShownFor = 24 * time.Hour

func (m *master) wireClock() error {
	m.observers = append(m.observers, m.observeClock)
	if m.cluster != nil {
		go m.every(time.Second, m.hearTime)
	}
	return nil
}

func (m *master) observeClock(tx *store.Tx, r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Lead:
		tx.After(func() { m.tookOver.Store(true) })
	case *record.ClockStep:
		tx.After(func() {
			m.options.Log.Warn("the wall clock was stepped; dates follow it, and durations are not affected", "by", duration(body.By).String())
		})
	}
}

// reportedTime returns the log's time for the other members, or 0 unless this one leads.
func (m *master) reportedTime() int64 {
	if !m.tookOver.Load() {
		return 0
	}
	return m.Store.Now()
}

// hearTime follows the leader's clock, so that this member can continue it whatever its own wall clock shows.
func (m *master) hearTime() {
	for member, report := range m.bus.Reports() {
		if report.Now != 0 && member != m.cluster.Self {
			m.Store.HearTime(report.Now + report.Age.Microseconds())
		}
	}
}

// clockWarnings describes the last step of the clock, if that was of late.
func (m *master) clockWarnings() []string {
	steps := m.Store.Folded().Clock.Steps
	if len(steps) == 0 {
		return nil
	}
	last := steps[len(steps)-1]
	age := duration(m.Store.Now() - last.Time)
	if age > stepShownFor {
		return nil
	}
	return []string{fmt.Sprintf("the leader's clock was stepped by %v, %v ago", duration(last.By), age.Round(time.Second))}
}

func duration(micros int64) time.Duration { return time.Duration(micros) * time.Microsecond }
