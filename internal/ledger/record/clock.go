package record

import "github.com/natronhq/natron/internal/lang/value"

var clockKinds = []func() Body{kind[ClockStep]}

// ClockStep says that the leader's wall clock was stepped, or differs from the last leader's. Times are in microseconds.
type ClockStep struct {
	Master string `cbor:"1,keyasint"`
	// Offset is how far the wall clock is ahead of the log's time from this record on.
	Offset int64 `cbor:"2,keyasint"`
	// By is how much that differs from the offset before.
	By int64 `cbor:"3,keyasint"`
}

func (*ClockStep) Kind() string { return "clock.step" }

func (*ClockStep) Tag() string { return "natron/clock/step" }

func (c *ClockStep) Data(*Record) *value.Dict {
	return value.NewDict("master", c.Master, "seconds", float64(c.By)/1e6)
}

// Wall returns the record's time by the leader's wall clock.
func (r *Record) Wall() int64 { return r.Time + r.Offset }
