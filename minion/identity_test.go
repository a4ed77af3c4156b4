package minion

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTrust(t *testing.T) {
	// A meeting is an address and the fingerprint that it shows, after "!" if that is to be refused.
	for name, c := range map[string]struct{ pins, given, meetings string }{
		"only the first master is pinned":        {"", "", "a=11 !b=22 b=11 a=11 !a=33"},
		"stored pins stay valid":                 {"11 a\n22 b\n", "", "a=11 b=22 a=22 b=11 !c=33"},
		"a new address is not open":              {"11 a", "", "!b=22 a=11 !b=22 b=11"},
		"a pin without an address":               {"AA\n", "", "!a=22 a=aa !a=22"},
		"a list beside a pin without an address": {"11\r\n", "", "!b=22 a=11 !b=22"},
		"master_finger allows no first contact":  {"33 a\n", "11 2B", "a=2b b=11 !a=33"},
	} {
		trust := &trust{path: filepath.Join(t.TempDir(), "pins")}
		trust.given = append(trust.given, strings.Fields(c.given)...)
		if err := os.WriteFile(trust.path, []byte(c.pins), 0o600); err != nil {
			t.Fatal(err)
		}
		for meeting := range strings.FieldsSeq(c.meetings) {
			shown, refused := strings.CutPrefix(meeting, "!")
			address, fingerprint, _ := strings.Cut(shown, "=")
			if err := trust.check(address, fingerprint); (err != nil) != refused {
				t.Errorf("%s: %s gives %v", name, meeting, err)
			}
		}
	}
}
