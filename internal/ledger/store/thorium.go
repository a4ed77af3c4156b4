package store

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// ThoriumTables hold what Thorium remembers. Rows are never changed in place.
type ThoriumTables struct {
	Registers Live[value.Dict]
	thorium   Live[ThoriumPosition]
}

// ThoriumPosition is how far Thorium has come.
type ThoriumPosition struct {
	// Cursor is the last record that it has dealt with, or 0 if it is not running.
	Cursor uint64 `cbor:"1,keyasint"`
	// Revision is the last record that concerned its registers.
	Revision uint64 `cbor:"2,keyasint"`
}

const thoriumKey = "position"

func (t *ThoriumTables) tables() map[string]table {
	return map[string]table{"thorium.registers": &t.Registers, "thorium": &t.thorium}
}

// Thorium returns how far Thorium has come.
func (t *ThoriumTables) Thorium() ThoriumPosition {
	if position := t.thorium.Get(thoriumKey); position != nil {
		return *position
	}
	return ThoriumPosition{}
}

func (s *State) foldThorium(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.ThoriumPass:
		for _, change := range body.Changes {
			s.Registers.set(change.Key, change.Apply(s.Registers.Get(change.Key)), change.Register != nil)
		}
		s.thorium.put(thoriumKey, &ThoriumPosition{Cursor: body.Cursor, Revision: r.Seq})
	case *record.ThoriumClear:
		for _, key := range body.Keys {
			s.Registers.delete(key)
		}
		s.thorium.put(thoriumKey, &ThoriumPosition{Cursor: s.Thorium().Cursor, Revision: r.Seq})
	}
}
