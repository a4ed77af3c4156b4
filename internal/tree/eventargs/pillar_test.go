package eventargs

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestAnEventReplacesNoCompiledPillar(t *testing.T) {
	compiled := value.NewDict("admin", "ann", "app", value.NewDict("user", "www"))
	event := func(key string) *value.Dict { return value.MarkAll(value.NewDict(key, "x"), value.Event).(*value.Dict) }
	for inline, fit := range map[*value.Dict]bool{
		event("admin"): false, event("app"): false, value.NewDict("app", event("user")): false,
		event("build"): true, value.NewDict("app", event("build")): true, value.NewDict("event", event("admin")): true,
		value.NewDict("admin", value.Marked("x", value.Event)): true,
	} {
		if err := CheckPillar(compiled, inline, true); (err == nil) != fit {
			t.Errorf("%s: %v", value.Repr(inline), err)
		}
	}
}
