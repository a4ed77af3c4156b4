package store

import (
	"fmt"

	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/wire"
)

// ReactionTables hold the reactions that have been decided on and not yet rendered.
type ReactionTables struct {
	Reactions Live[Reaction]
}

func (t *ReactionTables) tables() map[string]table {
	return map[string]table{"reactions": &t.Reactions}
}

// Reaction is a pending reaction. It is never changed.
type Reaction struct {
	ID    uint64      `cbor:"1,keyasint"`
	Rule  string      `cbor:"2,keyasint"`
	Files []string    `cbor:"3,keyasint"`
	Event wire.Logged `cbor:"4,keyasint"`
	// Effect is the cause of what the reaction dispatches.
	Effect record.Cause `cbor:"5,keyasint"`
}

// SeqKey returns a seq as a key that sorts as it does.
func SeqKey(seq uint64) string { return fmt.Sprintf("%016x", seq) }

func (s *State) foldReactions(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Match:
		reaction := &Reaction{ID: r.Seq, Rule: body.Rule, Files: body.Files, Effect: r.Effect()}
		if body.Event != nil {
			reaction.Event = *body.Event
		} else {
			reaction.Event = s.frame.Records[r.Cause.Seq-s.frame.First].Event()
		}
		s.Reactions.put(SeqKey(r.Seq), reaction)
	case *record.Reacted:
		s.Reactions.delete(SeqKey(body.Reaction))
	}
}
