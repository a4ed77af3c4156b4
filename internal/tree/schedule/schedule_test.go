package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// monday is noon.
var monday = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func parse(t *testing.T, keys string) (*Job, error) {
	t.Helper()
	entry, err := yaml.Parse("job", "{function: test.ping, "+keys+"}")
	if err != nil {
		t.Fatal(err)
	}
	return Parse("job", entry, value.NewDict("tea", "4pm"))
}

func mustParse(t *testing.T, keys string) *Job {
	t.Helper()
	job, err := parse(t, keys)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestFirstRuns(t *testing.T) {
	for keys, want := range map[string]string{
		"minutes: 1, seconds: 30":                             "Mon 12:01:30, Mon 12:03:00, Mon 12:04:30",
		"hours: 1, run_on_start: True":                        "Mon 12:00:00, Mon 13:00:00, Mon 14:00:00",
		"hours: 1, splay: {start: 10, end: 30}":               "Mon 13:00:20, Mon 14:00:20, Mon 15:00:20",
		"cron: '30 4 * * 6-7'":                                "Sat 04:30:00, Sun 04:30:00, Sat 04:30:00",
		"cron: '30 4 * * 1-7/3'":                              "Thu 04:30:00, Sun 04:30:00, Mon 04:30:00",
		"cron: '@daily'":                                      "Tue 00:00:00, Wed 00:00:00, Thu 00:00:00",
		"when: 17:00":                                         "Mon 17:00:00, Tue 17:00:00, Wed 17:00:00",
		"when: [Monday 9:00am, 'wed 5 pm']":                   "Wed 17:00:00, Mon 09:00:00, Wed 17:00:00",
		"when: tea":                                           "Mon 16:00:00, Tue 16:00:00, Wed 16:00:00",
		"once: '2030-01-08T01:02:03'":                         "Tue 01:02:03",
		"once: '09.01.2030 08', once_fmt: '%d.%m.%Y %H'":      "Wed 08:00:00",
		"once: '2020-01-08T01:02:03'":                         "",
		"hours: 4, range: {start: 10pm, end: 5am}":            "Tue 00:00:00, Tue 04:00:00, Wed 00:00:00",
		"hours: 4, skip_during_range: {start: 3pm, end: 9pm}": "Tue 00:00:00, Tue 04:00:00, Tue 08:00:00",
		"days: 1, after: '2030-01-09', until: 1/11/2030 1am":  "Wed 12:00:00, Thu 12:00:00",
	} {
		job := mustParse(t, keys)
		var runs []string
		place := job.Resume(Place{}, true, monday, 0.5)
		for turns := 0; place.At != 0 && len(runs) < 3 && turns < 20; turns++ {
			var run bool
			now := time.UnixMicro(place.At).UTC()
			if place, run = job.Advance(place, now, 0.5); run {
				runs = append(runs, now.Format("Mon 15:04:05"))
			}
		}
		if got := strings.Join(runs, ", "); got != want {
			t.Errorf("%s runs at %q, want %q", keys, got, want)
		}
	}
}

func TestMissedTurns(t *testing.T) {
	for _, c := range []struct {
		keys string
		late time.Duration
		run  bool
	}{
		{"hours: 1", 100 * time.Hour, true},
		{"cron: '0 3 * * *'", time.Minute, true},
		{"cron: '0 3 * * *'", 6 * time.Hour, false},
		{"cron: '0 3 * * *'", 48*time.Hour + time.Minute, true},
	} {
		job := mustParse(t, c.keys)
		kept := job.Resume(Place{}, true, monday, 0)
		now := time.UnixMicro(kept.At).UTC().Add(c.late)
		next, run := job.Advance(job.Resume(kept, true, now, 0), now, 0)
		if run != c.run || next.At <= now.UnixMicro() {
			t.Errorf("%s, %v late: run is %v, and the next turn %v", c.keys, c.late, run, time.UnixMicro(next.At))
		}
	}
}

func TestAnEditedJobLosesItsPlace(t *testing.T) {
	kept := mustParse(t, "days: 1").Resume(Place{}, true, monday, 0)
	if got := mustParse(t, "days: 1, args: [x]").Resume(kept, true, monday.Add(time.Hour), 0); got != kept {
		t.Errorf("new arguments moved the job to %v", got)
	}
	if got := mustParse(t, "days: 2").Resume(kept, true, monday, 0); got.At != monday.AddDate(0, 0, 2).UnixMicro() {
		t.Errorf("new times left the job at %v", got)
	}
}

func TestFaults(t *testing.T) {
	for keys, want := range map[string]string{
		"args: [x]":                       "has no time",
		"seconds: 5, cron: '* * * * *'":   "more than one",
		"seconds: -1":                     "interval is -1",
		"cron: '61 * * * *'":              "cron is",
		"cron: 'TZ=x'":                    "five fields",
		"when: soon":                      `when is "soon"`,
		"once: 5pm":                       "want a date",
		"seconds: 1, maxrunning: 0":       "maxrunning",
		"seconds: 1, skip_function: a.b":  "skip_function",
		"seconds: 1, range: {start: 1pm}": "end",
	} {
		if _, err := parse(t, keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", keys, err, want)
		}
	}
}
