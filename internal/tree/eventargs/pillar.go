package eventargs

import (
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
)

// CheckPillar refuses inline pillar in which an event has named a key that the compiled pillar has. Deep is set if maps
// are merged, and not replaced whole.
func CheckPillar(compiled, inline *value.Dict, deep bool) error {
	for _, e := range inline.Entries() {
		old, exists := compiled.Lookup(e.Key)
		if exists && value.Marks(e.Key)&value.Event != 0 {
			return fmt.Errorf("the inline pillar's key %s comes from the event, and would replace a key of the compiled pillar; "+
				"put the event's data under a key of its own, as in pillar: {event: {{ data | json }}}, or write the key out", value.Show(e.Key))
		}
		below, _ := old.(*value.Dict)
		if inner, _ := e.Value.(*value.Dict); deep && below != nil {
			if err := CheckPillar(below, inner, deep); err != nil {
				return err
			}
		}
	}
	return nil
}
