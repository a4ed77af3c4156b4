package record

import (
	"strconv"

	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

var reactionKinds = []func() Body{kind[Match], kind[Reacted], kind[ReactionFailed]}

// Match is the decision that a rule reacts to an event. Its seq is the reaction's id, and its cause is the event.
type Match struct {
	Rule  string   `cbor:"1,keyasint"`
	Files []string `cbor:"2,keyasint"`
	// Event is nil if the event is in the same frame.
	Event *wire.Logged `cbor:"3,keyasint,omitempty"`
}

// Reacted ends a pending reaction. Its jobs and failures are in the same frame.
type Reacted struct {
	Reaction uint64 `cbor:"1,keyasint"`
}

// ReactionFailed says that one file of a reaction, or one id in it, dispatched nothing.
type ReactionFailed struct {
	Reaction uint64 `cbor:"1,keyasint"`
	Rule     string `cbor:"2,keyasint"`
	// Source is the entry of the rule's list that failed.
	Source string `cbor:"3,keyasint"`
	// ID is the id that failed, or empty if the whole file did.
	ID      string `cbor:"4,keyasint,omitempty"`
	File    string `cbor:"5,keyasint"`
	Line    int    `cbor:"6,keyasint,omitempty"`
	Message string `cbor:"7,keyasint"`
}

func (*Match) Kind() string          { return "match" }
func (*Reacted) Kind() string        { return "reacted" }
func (*ReactionFailed) Kind() string { return "reaction.failed" }

func (f *ReactionFailed) Tag() string {
	return "natron/reaction/" + strconv.FormatUint(f.Reaction, 10) + "/failed"
}

func (f *ReactionFailed) Data(*Record) *value.Dict {
	return value.NewDict("reaction", f.Reaction, "rule", f.Rule, "file", f.File, "line", f.Line, "cause", f.Message)
}
