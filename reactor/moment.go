package reactor

import (
	"errors"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Moment is a date and time that a trial's clock is set to.
type Moment struct{ time.Time }

// Set reads a time as in RFC 3339. It may have a space for the T, and lack the seconds. Without an offset it is local time.
func (m *Moment) Set(text string) (err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if m.Time, err = time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil && m.Unix() > 0 {
			return nil
		}
	}
	return errors.New("want a date and time after 1970, such as 2030-01-31T17:00:00Z")
}

// SetArg is Set for a key of a file.
func (m *Moment) SetArg(e value.Entry) error { return m.Set(value.Str(e.Value)) }
