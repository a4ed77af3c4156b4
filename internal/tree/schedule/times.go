package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// times says when something is next due after a time. The zero time means never.
type times = cron.Schedule

// ParseCron reads a crontab's five fields. As in Salt, a sixth is the second.
func ParseCron(text string) (cron.Schedule, error) {
	fields := strings.Fields(text)
	if len(fields) == 5 {
		fields = append(fields, "0")
	}
	if len(fields) == 6 {
		days := strings.Split(fields[4], ",")
		for i, day := range days {
			days[i] = withSunday(day)
		}
		fields = []string{fields[5], fields[0], fields[1], fields[2], fields[3], strings.Join(days, ",")}
	} else if len(fields) != 1 || fields[0][0] != '@' {
		return nil, fmt.Errorf("cron is %q, want five fields such as */15 * * * *", text)
	}
	parsed, err := cron.NewParser(cron.Second | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor).Parse(strings.Join(fields, " "))
	if err != nil {
		return nil, fmt.Errorf("cron is %q: %w", text, err)
	}
	return parsed, nil
}

// withSunday rewrites a day or a range of days that ends in 7, since the library knows Sunday only as 0.
func withSunday(days string) string {
	span, every, _ := strings.Cut(days, "/")
	first, ends := strings.CutSuffix(span, "-7")
	if days == "7" || ends && first == "7" {
		return "0"
	} else if !ends {
		return days
	}
	days = first + "-6" + days[len(span):]
	from, _ := strconv.Atoi(first) // the library reads a name, and refuses anything else
	if step, _ := strconv.Atoi(every); step <= 1 || (7-from)%step == 0 {
		return days + ",0"
	}
	return days
}

// moment is a date and time, or a time of each day or of one day of each week.
type moment struct {
	clock        time.Time
	dated, zoned bool
	weekly       bool
	day          time.Weekday
}

var errMoment = errors.New("want a time such as '17:00', 5:00pm, Monday 5pm or '2030-01-31 17:00', in quotes if it has only digits and colons")

func parseMoment(text string) (m moment, err error) {
	if m.clock, err = time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1)); err == nil {
		m.dated, m.zoned = true, true
		return m, nil
	}
	text = strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(text, ",", " "))), " ")
	first, rest, _ := strings.Cut(text, " ")
	for day := range time.Weekday(7) {
		if len(first) >= 3 && strings.HasPrefix(strings.ToUpper(day.String()), first) {
			m.weekly, m.day, text = true, day, rest
		}
	}
	for _, date := range []string{"", "2006-1-2 ", "2006-1-2T", "2006/1/2 ", "1/2/2006 ", "Jan 2 2006 ", "January 2 2006 ", "2 Jan 2006 ", "2 January 2006 "} {
		for _, clock := range []string{"15:04", "15:04:05", "3PM", "3 PM", "3:04PM", "3:04 PM", "3:04:05PM", "3:04:05 PM", ""} {
			if m.clock, err = time.Parse(strings.TrimSpace(date+clock), text); err == nil && (text != "" || m.weekly) {
				m.dated = date != ""
				return m, nil
			}
		}
	}
	return m, errMoment
}

func parseOnce(text, format string) (m moment, err error) {
	if format == "" {
		if m, err = parseMoment(text); err != nil || !m.dated {
			return m, fmt.Errorf("once is %q, want a date and time such as '2030-01-31T17:00:00'", text)
		}
		return m, nil
	}
	layout := strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "01", "%d", "02", "%H", "15", "%I", "03", "%M", "04", "%S", "05",
		"%p", "PM", "%b", "Jan", "%B", "January", "%a", "Mon", "%A", "Monday", "%z", "Z0700").Replace(format)
	if m.clock, err = time.Parse(layout, text); err != nil {
		return m, fmt.Errorf("once is %q, which once_fmt %q does not read", text, format)
	}
	m.dated, m.zoned = true, strings.Contains(format, "%z")
	return m, nil
}

func (m *moment) SetArg(e value.Entry) (err error) {
	var text fn.Text
	if err = text.SetArg(e); err == nil {
		*m, err = parseMoment(text.String())
	}
	return err
}

// on returns the moment on a time's own day or, for a weekday, on the first such day from then on.
func (m moment) on(t time.Time) time.Time {
	year, month, day := t.Date()
	switch {
	case m.zoned:
		return m.clock
	case m.dated:
		year, month, day = m.clock.Date()
	case m.weekly:
		day += int(m.day+7-t.Weekday()) % 7
	}
	return time.Date(year, month, day, m.clock.Hour(), m.clock.Minute(), m.clock.Second(), 0, t.Location())
}

func (m moment) Next(after time.Time) time.Time {
	for days := range 2 {
		if at := m.on(after.AddDate(0, 0, days)); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// span is the time from one moment to another. It may reach over midnight, or over the end of a week.
type span struct {
	Start  moment `arg:"start,required"`
	End    moment `arg:"end,required"`
	Invert bool   `arg:"invert"`
}

func (s *span) SetArg(e value.Entry) (err error) {
	keys, ok := value.Repack(e.Value)
	if !ok {
		return errors.New("want a map with start and end")
	}
	*s, err = fn.Bind[span](fn.Args{Keywords: keys})
	return err
}

func (s *span) holds(now time.Time) bool {
	start, end := s.Start.on(now), s.End.on(now)
	inside := !now.Before(start) && !now.After(end)
	if end.Before(start) && !s.Start.dated && !s.End.dated {
		inside = !now.Before(start) || !now.After(end)
	}
	return inside != s.Invert
}

// splay is the least and the most that is added to a turn.
type splay struct {
	Start time.Duration `arg:"start"`
	End   time.Duration `arg:"end,required"`
}

func (s *splay) SetArg(e value.Entry) (err error) {
	keys, ok := e.Value.(*value.Dict)
	if !ok {
		s.End, err = fn.Convert[time.Duration](e.Value)
		return err
	}
	if *s, err = fn.Bind[splay](fn.Args{Keywords: keys}); err == nil && s.End < s.Start {
		return errors.New("want an end that is not before the start")
	}
	return err
}
