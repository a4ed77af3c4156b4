package wire

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestDistrustKeepsOnlyHarmlessClaims(t *testing.T) {
	data := value.NewDict("list", value.NewList(value.Marked("; reboot", value.Quoted|value.Secret)))
	data.Put(value.Entry{Key: "mode", Value: int64(420), Raw: "0644"})
	data.Put(value.Entry{Key: "count", Value: int64(1), Raw: "1; reboot 1"})
	Item{Event: &Event{Data: value.Box{V: data}}}.Distrust()
	mode, _ := data.Entry("mode")
	count, _ := data.Entry("count")
	if value.Marks(data) != value.Secret || mode.Raw != "0644" || count.Raw != "" {
		t.Errorf("got the marks %b and the spellings %q and %q", value.Marks(data), mode.Raw, count.Raw)
	}
}
