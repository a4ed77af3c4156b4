package record

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestEndOfRunNamesItsFilesAndPage(t *testing.T) {
	run := &Run{JID: "1", Mods: []string{"deploy", "verify"}, URL: "https://salt.example.com/console/#/runs/1"}
	for want, end := range map[string]*RunEnd{
		`{"jid": "1", "status": "failed", "mods": "deploy,verify", "url": "https://salt.example.com/console/#/runs/1"}`: run.End(RunFailed, ""),
		// A record of format 1 has neither.
		`{"jid": "1", "status": "failed", "mods": "", "url": ""}`: {JID: "1", Status: RunFailed},
	} {
		if got := (value.JSON{}).Format(end.Data(nil)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
