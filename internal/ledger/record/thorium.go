package record

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

var thoriumKinds = []func() Body{kind[ThoriumPass], kind[ThoriumClear]}

// ThoriumPass is what Thorium made of the events up to a seq. The jobs that it starts are in the same frame.
type ThoriumPass struct {
	// Cursor is 0 when Thorium has been switched off.
	Cursor  uint64           `cbor:"1,keyasint"`
	Changes []RegisterChange `cbor:"2,keyasint,omitempty"`
}

// ThoriumClear removes registers at an operator's request.
type ThoriumClear struct {
	Keys []string `cbor:"1,keyasint"`
}

// RegisterChange replaces a register: a map whose "val" is the content. What stays of the content is not repeated.
type RegisterChange struct {
	Key string `cbor:"1,keyasint"`
	// Register is nil if it is deleted.
	Register *value.Dict `cbor:"2,keyasint,omitempty"`
	// Keep is how many of the old list's last items go before the new ones.
	Keep int `cbor:"3,keyasint,omitempty"`
	// Merge puts the new map's keys into the old map.
	Merge bool `cbor:"4,keyasint,omitempty"`
}

// Apply returns a register after the change, and leaves the given one as it is.
func (c *RegisterChange) Apply(before *value.Dict) *value.Dict {
	after := c.Register.Clone()
	if c.Merge {
		merged := before.Dict("val").Clone()
		merged.Update(after.Dict("val"))
		after.Set("val", merged)
	} else if old, _ := value.Items(before.Get("val")); c.Keep > 0 {
		added, _ := value.Items(after.Get("val"))
		after.Set("val", value.NewList(slices.Concat(old[max(0, len(old)-c.Keep):], added)...))
	}
	return after
}

func (*ThoriumPass) Kind() string  { return "thorium.pass" }
func (*ThoriumClear) Kind() string { return "thorium.clear" }
