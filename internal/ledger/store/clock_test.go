package store

import (
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/ledger/record"
)

const day = 24 * time.Hour

func TestTakingOverContinuesTheLogsTime(t *testing.T) {
	for name, c := range map[string]struct {
		// last is the time of the last record, and elapsed how long ago that truly was. Both are relative to the wall clock.
		last, elapsed   time.Duration
		heard, sameBoot bool
		// want is the log's time, and cutoff that of what is an hour old.
		want, cutoff time.Duration
	}{
		"a short outage":                      {last: -time.Minute, cutoff: -time.Hour},
		"a log that is a day ahead":           {last: day, want: day + clock.Precision, cutoff: day + clock.Precision - time.Hour},
		"a reboot with the clock a day ahead": {last: -day, cutoff: -day - time.Hour},
		"a leader whose clock was behind":     {last: -day, elapsed: time.Minute, heard: true, want: time.Minute - day, cutoff: time.Minute - day - time.Hour},
		"a leader whose clock was ahead":      {last: day, elapsed: time.Minute, heard: true, want: time.Minute + day, cutoff: time.Minute + day - time.Hour},
		"a leader whose clock nearly agrees":  {last: -time.Minute, elapsed: time.Minute - time.Second/2, heard: true, cutoff: -time.Hour},
		"a step forward while stopped":        {last: -day, elapsed: time.Minute, sameBoot: true, want: time.Minute - day, cutoff: time.Minute - day - time.Hour},
		"a step back while stopped":           {last: day, elapsed: time.Minute, sameBoot: true, want: time.Minute + day, cutoff: time.Minute + day - time.Hour},
		"a day stopped, with no reboot":       {last: -day, elapsed: day, sameBoot: true, cutoff: -time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			if c.sameBoot && runtime.GOOS != "linux" {
				t.Skip("only Linux has a boot id")
			}
			synctest.Test(t, func(t *testing.T) {
				at := func(d time.Duration) int64 { return time.Now().Add(d).UnixMicro() }
				lead, frame := &record.Lead{Boot: "another"}, record.Frame{First: 1, Time: at(c.last)}
				if c.sameBoot {
					lead.Boot, lead.Steady = clock.Boot(), clock.StartAt(at(c.last+c.elapsed))
				}
				noError(t, frame.Add(&record.Record{Body: lead}))
				s := replayed(t, t.TempDir(), &sliceLog{frames: [][]byte{frame.Bytes()}})
				if c.heard {
					s.HearTime(at(c.last + c.elapsed))
					s.HearTime(at(c.last)) // delayed
				}
				stopped := make(chan error, 1)
				go func() { stopped <- s.Lead(t.Context(), Leader{}) }()
				t.Cleanup(func() { noError(t, <-stopped) })
				event, err := Decide(s, func(tx *Tx) (*record.Record, error) {
					s.TakeOver(tx, "hq")
					return tx.Append(record.Cause{}, &record.Event{Name: "e"}), nil
				})
				noError(t, err)
				if event.Time != at(c.want) || event.Wall() != at(0) {
					t.Errorf("the log's time is %dµs off, and the event's %dµs", event.Time-at(c.want), event.Wall()-at(0))
				}
				if steps := s.Folded().Clock.Steps; (len(steps) == 1) != (c.want != 0) {
					t.Errorf("the steps are %v", steps)
				}
				if got := s.Cutoff(time.Hour); got != at(c.cutoff) {
					t.Errorf("the cut-off is %dµs off", got-at(c.cutoff))
				}

				s.feed.drop(s.Latest() + 1)
				stored, readErr := s.Read(t.Context(), event.Seq-1)
				after, seekErr := s.Seek(t.Context(), at(0))
				noError(t, errors.Join(readErr, seekErr))
				if stored[0].Wall() != at(0) || after != 1 {
					t.Errorf("from the log, the event is %dµs off, and the present begins after %d", stored[0].Wall()-at(0), after)
				}

				began, fired := time.Now(), make(chan int64)
				s.At(event.Time+time.Second.Microseconds(), func(tx *Tx) { fired <- tx.Now })
				if passed := <-fired - event.Time; passed != time.Second.Microseconds() || time.Since(began) != time.Second {
					t.Errorf("a timer of one second fired after %v, and %dµs of the log's time", time.Since(began), passed)
				}
			})
		})
	}
}

func TestLogTime(t *testing.T) {
	const s = int64(1e6)
	excursion := func(by int64) []ClockStep {
		return []ClockStep{{Time: 5000 * s, Offset: by * s, By: by * s}, {Time: 5010 * s, By: -by * s}}
	}
	forward := []ClockStep{{Time: 5000 * s, Offset: 2000 * s, By: 2000 * s}}
	back := []ClockStep{{Time: 5000 * s, Offset: -2000 * s, By: -2000 * s}}
	for name, c := range map[string]struct {
		steps      []ClockStep
		wall, want int64
	}{
		"no step":                    {nil, 4000, 4000},
		"the future":                 {nil, 7000, 7000},
		"before a step forward":      {forward, 4000, 4000},
		"stepped over":               {forward, 5500, 5000},
		"after a step forward":       {forward, 7500, 5500},
		"the future after a step":    {forward, 9000, 7000},
		"shown twice":                {back, 3500, 5500},
		"shown before a step back":   {back, 4500, 4500},
		"before a time ahead":        {excursion(2000), 4000, 4000},
		"after a time ahead":         {excursion(2000), 5500, 5500},
		"the future, skipped before": {excursion(2000), 6500, 6500},
		"before a time behind":       {excursion(-2000), 4000, 4000},
	} {
		if got := (ClockHistory{Steps: c.steps}).LogTime(c.wall*s, 6000*s); got != c.want*s {
			t.Errorf("%s: got %d, want %d", name, got/s, c.want)
		}
	}
}
