package wire

import (
	"strings"
	"time"
)

// JIDLayout is the time of a job id, with a point that the id leaves out.
const JIDLayout = "20060102150405.000000"

// JID returns the job id of a time: 20 digits, down to the microsecond.
func JID(t time.Time) string { return strings.Replace(t.UTC().Format(JIDLayout), ".", "", 1) }
