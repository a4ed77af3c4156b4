package jinja

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

func strftimeFilter(v any, c *call) any {
	return c.derived(strftime(asTime(v), asString(c.or(0, "%Y-%m-%d"))), v)
}

// asTime reads seconds since 1970 or a date with the year first. None is now.
func asTime(v any) time.Time {
	if s, _ := value.String(v); v == nil || s == "now" {
		return time.Now()
	}
	if seconds, ok := toFloat(v); ok {
		whole, fraction := math.Modf(seconds)
		return time.Unix(truncate(whole), int64(math.Round(fraction*1e6))*1e3)
	}
	text := strings.NewReplacer("/", "-", " ", "T").Replace(asString(v))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t
		}
	}
	fail("%s is not a time; give seconds since 1970, or a date such as 2031-04-05 06:07:08", value.Show(v))
	return time.Time{}
}

var timeLayouts = map[byte]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'c': time.ANSIC, 'd': "02", 'D': "01/02/06", 'e': "_2",
	'F': time.DateOnly, 'H': "15", 'I': "03", 'j': "002", 'm': "01", 'M': "04", 'p': "PM", 'P': "pm", 'r': "03:04:05 PM",
	'R': "15:04", 'S': "05", 'T': time.TimeOnly, 'x': "01/02/06", 'X': time.TimeOnly, 'y': "06", 'Y': "2006", 'z': "-0700",
	'Z': "MST", '%': "%", 'n': "\n", 't': "\t",
}

func strftime(t time.Time, format string) string {
	var b strings.Builder
	for {
		literal, rest, found := strings.Cut(format, "%")
		b.WriteString(literal)
		checkSize(b.Len())
		if rest == "" {
			if found {
				b.WriteByte('%')
			}
			return b.String()
		}
		unpadded := len(rest) > 1 && rest[0] == '-'
		if unpadded {
			rest = rest[1:]
		}
		text := timeField(t, rest[0])
		if unpadded {
			text = cmp.Or(strings.TrimLeft(text, "0 "), "0")
		}
		b.WriteString(text)
		format = rest[1:]
	}
}

func timeField(t time.Time, letter byte) string {
	padded := func(n, width int, fill string) string { return asString(pad(strconv.Itoa(n), fill, width, '>')) }
	isoYear, isoWeek := t.ISOWeek()
	sinceSunday := int(t.Weekday())
	switch letter {
	case 's':
		return strconv.FormatInt(t.Unix(), 10)
	case 'f':
		return padded(t.Nanosecond()/1e3, 6, "0")
	case 'C':
		return padded(t.Year()/100, 2, "0")
	case 'G':
		return strconv.Itoa(isoYear)
	case 'V':
		return padded(isoWeek, 2, "0")
	case 'k':
		return padded(t.Hour(), 2, " ")
	case 'l':
		return padded((t.Hour()+11)%12+1, 2, " ")
	case 'w':
		return strconv.Itoa(sinceSunday)
	case 'u':
		return strconv.Itoa((sinceSunday+6)%7 + 1)
	case 'U':
		return padded((t.YearDay()+6-sinceSunday)/7, 2, "0")
	case 'W':
		return padded((t.YearDay()+6-(sinceSunday+6)%7)/7, 2, "0")
	}
	if layout, ok := timeLayouts[letter]; ok {
		return t.Format(layout)
	}
	return string([]byte{'%', letter})
}
