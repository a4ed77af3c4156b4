package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zones

	"github.com/robfig/cron/v3"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/schedule"
)

// hours say when a rule is in force: in any period of during, if there is one, and in none of notDuring.
type hours struct{ during, notDuring []period }

// period is a stretch of time that recurs.
type period struct {
	starts cron.Schedule
	length time.Duration
	zone   *time.Location
	// text is how it was written.
	text string
}

type periodForm struct {
	Cron string        `arg:"cron,required"`
	For  time.Duration `arg:"for,required"`
	Zone string        `arg:"zone"`
}

// parsePeriods reads an option of a rule that is one period or a list of them.
func parsePeriods(rule *value.Dict, option string, into *[]period) error {
	if !rule.Has(option) {
		return nil
	}
	entries, isList := value.Items(rule.Get(option))
	if !isList {
		entries = []any{rule.Get(option)}
	}
	if len(entries) == 0 {
		return fmt.Errorf("%s lists no period", option)
	}
	for _, entry := range entries {
		p, err := parsePeriod(entry)
		if err != nil {
			return fmt.Errorf("%s: %w", option, err)
		}
		*into = append(*into, p)
	}
	return nil
}

func parsePeriod(entry any) (p period, err error) {
	written, ok := entry.(*value.Dict)
	if !ok {
		return p, fmt.Errorf("%s is not a period; want one such as {cron: '0 9 * * 1-5', for: 8h}", value.Show(entry))
	}
	form, err := fn.Bind[periodForm](fn.Args{Keywords: written})
	if err != nil {
		return p, err
	}
	p = period{length: form.For, zone: time.Local, text: strings.TrimSpace(fmt.Sprintf("'%s' for %s %s", form.Cron, written.Str("for"), form.Zone))}
	if form.Zone != "" {
		if p.zone, err = time.LoadLocation(form.Zone); err != nil {
			return p, fmt.Errorf("zone is %q, want a name such as Europe/Berlin or UTC", form.Zone)
		}
	}
	if p.starts, err = schedule.ParseCron(form.Cron); err != nil {
		return p, err
	}
	switch {
	case form.For < time.Second:
		return p, errors.New("for is less than a second, want a time such as 30m or 8h")
	case p.starts.Next(time.Unix(0, 0).UTC()).IsZero():
		return p, fmt.Errorf("cron is %q, a date that never comes", form.Cron)
	}
	return p, nil
}

// holds goes by the zone's wall clock, for the start and the length alike. A period from 22:00 for 8h therefore ends at
// 06:00 on every night, and one whose start daylight saving skips still has its remainder.
func (p *period) holds(at time.Time) bool {
	_, offset := at.In(p.zone).Zone()
	wall := at.UTC().Add(time.Duration(offset) * time.Second)
	start := p.starts.Next(wall.Add(-p.length))
	return !start.IsZero() && !start.After(wall)
}

func (h *hours) limited() bool { return h.during != nil || h.notDuring != nil }

// closed returns why a time in Unix microseconds is outside the hours, or "".
func (h *hours) closed(micros int64) string {
	holds := func(p period) bool { return p.holds(time.UnixMicro(micros)) }
	if i := slices.IndexFunc(h.notDuring, holds); i >= 0 {
		return "it is within not_during " + h.notDuring[i].text
	}
	if h.during != nil && !slices.ContainsFunc(h.during, holds) {
		return "it is within no period of during"
	}
	return ""
}
