package store

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// maxHistory is how many of its latest commands a run keeps.
const maxHistory = 200

// Retried is the verb of a record.Rerun in a run's history.
const Retried record.Verb = "retry"

// RunCommand is a command that a run has taken.
type RunCommand struct {
	Verb record.Verb `cbor:"1,keyasint"`
	User string      `cbor:"2,keyasint,omitempty"`
	Time int64       `cbor:"3,keyasint"`
	// Step is the position in the plan of the step that was approved or denied, and Item the index of its child, if it was one.
	Step    int       `cbor:"4,keyasint,omitempty"`
	Item    *int      `cbor:"5,keyasint,omitempty"`
	Comment value.Box `cbor:"6,keyasint,omitzero"`
	// WithMaster is set for the pause of the whole master, and for its end.
	WithMaster bool `cbor:"7,keyasint,omitempty"`
}

// withCommand returns a history with a further command. It does not change the one that it is given.
func withCommand(history []RunCommand, command RunCommand) []RunCommand {
	return append(slices.Clip(history[max(0, len(history)+1-maxHistory):]), command)
}

func (s *State) commandOf(steer *record.Steer, now int64) RunCommand {
	command := RunCommand{Verb: steer.Verb, User: steer.User, Time: now, Comment: steer.Comment, WithMaster: steer.WithMaster}
	if steer.Verb != record.Approve && steer.Verb != record.Deny {
		return command
	}
	command.Step = steer.Step
	if step := s.Step(steer.JID, steer.Step); step != nil && step.Child != nil {
		command.Step, command.Item = step.Child.Parent, new(step.Child.Index)
	}
	return command
}
