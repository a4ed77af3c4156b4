package record

import (
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/value"
)

var runKinds = []func() Body{kind[Run], kind[Step], kind[RunEnd]}

// Run is an orchestration's plan, rendered once. Its id is that of the runner job that it answers.
type Run struct {
	JID    string         `cbor:"1,keyasint"`
	Plan   requisite.Plan `cbor:"2,keyasint"`
	Mods   []string       `cbor:"3,keyasint"`
	Env    string         `cbor:"4,keyasint"`
	Pillar *value.Dict    `cbor:"5,keyasint,omitempty"`
	Test   bool           `cbor:"6,keyasint,omitempty"`
	User   string         `cbor:"7,keyasint,omitempty"`
}

// Step is the whole new state of one step of a run.
type Step struct {
	Run   string `cbor:"1,keyasint"`
	Index int    `cbor:"2,keyasint"`
	// Started is when the step began, in Unix microseconds. It is 0 for a wait that only listens so far.
	Started int64 `cbor:"3,keyasint,omitempty"`
	// Jobs are what the step waits for.
	Jobs []string `cbor:"4,keyasint,omitempty"`
	// Deadline is when a wait gives up.
	Deadline int64 `cbor:"5,keyasint,omitempty"`
	// Seen holds the ids that a wait has seen.
	Seen *value.List `cbor:"6,keyasint,omitempty"`
	// Result is set once the step has ended.
	Result *requisite.Result `cbor:"7,keyasint,omitempty"`
}

// RunEnd ends a run. The return of its job is in the same frame.
type RunEnd struct {
	JID    string `cbor:"1,keyasint"`
	Status string `cbor:"2,keyasint"`
}

func (*Run) Kind() string    { return "run" }
func (*Step) Kind() string   { return "step" }
func (*RunEnd) Kind() string { return "run.end" }
