package record

import (
	"maps"

	"github.com/natronhq/natron/internal/lang/value"
)

var mineKinds = []func() Body{kind[Mine], kind[Pillar]}

// Mine changes what the sender shares with other minions.
type Mine struct {
	// Clear removes everything first.
	Clear  bool                 `cbor:"1,keyasint,omitempty"`
	Delete string               `cbor:"2,keyasint,omitempty"`
	Set    map[string]MineEntry `cbor:"3,keyasint,omitempty"`
}

// MineEntry is one function's result.
type MineEntry struct {
	Value value.Box `cbor:"1,keyasint"`
	// Readers, if set, is the target of the minions that may read it.
	Readers     value.Box `cbor:"2,keyasint"`
	ReadersType string    `cbor:"3,keyasint,omitempty"`
}

// Apply returns a minion's entries after the change, and leaves the given ones as they are.
func (m *Mine) Apply(before map[string]MineEntry) map[string]MineEntry {
	after := map[string]MineEntry{}
	if !m.Clear {
		maps.Copy(after, before)
	}
	delete(after, m.Delete)
	maps.Copy(after, m.Set)
	return after
}

// Pillar is what was last compiled for the sender. Targets are matched against it.
type Pillar struct {
	Pillar *value.Dict `cbor:"1,keyasint"`
}

func (*Mine) Kind() string   { return "mine" }
func (*Pillar) Kind() string { return "pillar" }

// Share holds once what a pillar that nobody else has yet has in common with another; see value.Dict.Share.
func (p *Pillar) Share(like *Pillar) { p.Pillar.Share(like.Pillar) }
