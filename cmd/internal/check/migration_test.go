package check

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion"
)

func TestTheMigrationExampleCompiles(t *testing.T) {
	example, err := filepath.Abs("../../../examples/migration")
	if err != nil {
		t.Fatal(err)
	}
	for family, file := range map[string]string{"Debian": "natron_1.0.0_amd64.deb", "RedHat": "natron-1.0.0-1.x86_64.rpm"} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "minion"), fmt.Sprintf(`{id: web1, root_dir: %q, file_client: local, file_roots: {base: [%q]},
			pillar_roots: {base: [%q]}, grains: {os_family: %s, osarch: amd64, cpuarch: x86_64}}`, dir, example, example+"/pillar", family))
		cfg, err := config.LoadMinion(dir)
		if err != nil {
			t.Fatal(err)
		}
		host, err := minion.NewHost(cfg, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		for sls, wants := range map[string][]string{
			"natron.switch": {"salt://natron/packages/" + file, "'id': 'web1'", "natron-move vouch natron", "natron-move switch natron"},
			"natron.back":   {"natron-move vouch salt", "natron-move switch salt"},
		} {
			chunks, err := host.Env("", "").Call(t.Context(), "state.show_low_sls", fn.Call(sls))
			for _, want := range wants {
				if err != nil || !strings.Contains(value.Repr(chunks), want) {
					t.Fatalf("%s: no %s in %s: %v", family, want, value.Repr(chunks), err)
				}
			}
		}
	}
}
