package agentless

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
)

func TestAHostGetsOnlyWhatIsItsOwn(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"master":  "root_dir: $DIR\npillar_roots: {base: [$DIR]}\nfile_roots: {base: [$DIR/salt]}\n",
		"top.sls": "base: {'*': [who]}",
		"who.sls": "who: {{ grains.id }} {{ grains.role }} {{ grains.os }}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "$DIR", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir(filepath.Join(dir, "salt"), 0o700); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.LoadMaster(dir)
	if err != nil {
		t.Fatal(err)
	}
	master, err := minion.NewHost(cfg.AsMinion(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	caller := Caller{Master: master}
	host := caller.Describe("web1", value.NewDict("grains", value.NewDict("role", "web")))

	claimed := value.NewDict("id", "db1", "role", "db", "os", "Debian")
	got, err := caller.answer(t.Context(), host, request{Pillar: &runtime.PillarOrder{Grains: claimed}})
	if who := got.Pillar.Str("who"); err != nil || who != "web1 web Debian" {
		t.Errorf("the pillar is for %q (%v)", who, err)
	}
	for _, path := range []string{"../who.sls", filepath.Join(dir, "who.sls")} {
		if got, err := caller.answer(t.Context(), host, request{Read: &fileRef{Env: "base", Path: path}}); err == nil {
			t.Errorf("%s, outside the state tree, gives %q", path, got.Data)
		}
	}
}
