package runners

import (
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
)

// startTimeLayout is that of a job's StartTime.
const startTimeLayout = "2006, Jan 02 15:04:05.000000"

// ParseTime reads a date or a time, in ISO 8601 or as a job's StartTime has it. One without a zone is in UTC.
func ParseTime(text string) (time.Time, error) {
	for _, day := range []string{"2006-01-02T", "2006-01-02 ", "2006, Jan 2 ", "2006/01/02 ", "Jan 2 2006 ", "Jan 2, 2006 "} {
		for _, layout := range []string{day + "15:04:05Z07:00", day + "15:04:05", day + "15:04", day[:len(day)-1]} {
			if t, err := time.Parse(layout, text); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("want a time such as 2026-05-01, 2026-05-01T12:00:00Z or \"2026, May 01 12:00\"")
}

// ParseAgoOrTime reads a time as ParseTime does, or a length of time that it lies back.
func ParseAgoOrTime(text string) (time.Time, error) {
	if ago, err := fn.Convert[time.Duration](text); err == nil {
		return clock.Now().Add(-ago), nil
	}
	at, err := ParseTime(text)
	if err != nil {
		return at, fmt.Errorf("%w, or how long ago, such as 2h", err)
	}
	return at, nil
}
