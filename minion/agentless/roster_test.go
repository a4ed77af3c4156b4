package agentless

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/minion"
)

func TestATimeOutSelectsNoHost(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"master": "root_dir: " + dir,
		"roster": "a.prod: 127.0.0.1\n" + strings.Repeat("a", 60) + ": 127.0.0.1\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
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
	caller.Options.Roster, caller.Options.RosterFile = "flat", filepath.Join(dir, "roster")
	if hosts, err := caller.Select(t.Context(), `(\w+-?)+\.prod$`, "pcre"); !errors.Is(err, pyre.ErrTimeout) || hosts != nil {
		t.Errorf("got %d hosts and %v, want a time-out", len(hosts), err)
	}
}
