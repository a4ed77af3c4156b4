package record

import (
	"github.com/natronhq/natron/internal/tree/schedule"
)

var scheduleKinds = []func() Body{kind[OwnJob], kind[ScheduleTurn]}

// OwnJob is a job that a minion ran by itself. It is no event, is sent nowhere, and its return follows at once.
type OwnJob struct {
	Job *Job `cbor:"1,keyasint"`
}

// ScheduleTurn moves a job of the master's schedule to its next place. The run, if there is one, is in the same frame.
type ScheduleTurn struct {
	Name string `cbor:"1,keyasint"`
	// Place is nil for a job that has left the schedule.
	Place *schedule.Place `cbor:"2,keyasint,omitempty"`
	// Held is set while a run that came due waits for the end of a pause.
	Held bool `cbor:"3,keyasint,omitempty"`
}

func (*OwnJob) Kind() string       { return "job.own" }
func (*ScheduleTurn) Kind() string { return "schedule.turn" }
