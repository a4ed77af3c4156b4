package schedule

import (
	"testing"
	"time"
)

func TestAStepOfTheClock(t *testing.T) {
	const day = 24 * time.Hour
	// Each job has had its first turn, at 13:00 on Monday, and the clock is stepped a minute later.
	for _, c := range []struct {
		keys string
		step time.Duration
		want string
	}{
		{"hours: 1", day, "Tue 14:00"},
		{"hours: 1", -day, "Sun 14:00"},
		{"hours: 1", -30 * time.Second, "Mon 13:59"},
		{"cron: '0 * * * *'", 10 * time.Minute, "Mon 14:00"},
		{"cron: '0 * * * *'", -day, "Sun 14:00"},
		{"cron: '0 * * * *'", -10 * time.Minute, "Mon 14:00"},
		{"when: 1pm", -2 * day, "Sun 13:00"},
		{"when: 1pm", -2 * time.Hour, "Tue 13:00"},
		{"once: '2030-01-07T13:00:00'", -day, "never"},
	} {
		job, first := mustParse(t, c.keys), monday.Add(time.Hour)
		place, _ := job.Advance(job.Resume(Place{}, true, monday, 0), first, 0)
		place = job.Resume(job.Shift(place, c.step.Microseconds()), false, first.Add(time.Minute+c.step), 0)
		got := "never"
		if place.At != 0 {
			got = time.UnixMicro(place.At).UTC().Format("Mon 15:04")
		}
		if got != c.want {
			t.Errorf("%s, stepped by %v, is next due %s, want %s", c.keys, c.step, got, c.want)
		}
	}
}

func TestATurnThatWasSteppedOverComesBack(t *testing.T) {
	job := mustParse(t, "once: '2030-01-07T13:00:00'")
	planned := job.Resume(Place{}, true, monday, 0)
	missed, run := job.Advance(planned, monday.AddDate(0, 0, 1), 0)
	if again := job.Resume(missed, false, monday, 0); run || again != planned {
		t.Errorf("run is %v, and the place %v, want %v", run, again, planned)
	}
}
