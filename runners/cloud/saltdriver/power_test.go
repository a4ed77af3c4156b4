//go:build integration

package saltdriver_test

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/driver/drivertest"
	"github.com/natronhq/natron/runners/cloud/saltdriver"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPower(t *testing.T) {
	dir := t.TempDir()
	standIn, err := filepath.Abs("../../../test/standin/python")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "master"), []byte("root_dir: "+dir+"\nsalt_modules: "+standIn), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "web.json"), []byte(`{"id": 7, "size": "small", "state": "running", "public_ips": {"ipv4": "192.0.2.1"}}`), 0o600))
	cfg, err := config.LoadMaster(dir)
	must(t, err)
	salt, err := python.New(&cfg.Common, slog.New(slog.DiscardHandler))
	must(t, err)
	d := &saltdriver.Driver{Python: salt, Alias: "garden", Name: "shed", Options: value.NewDict("folder", dir, "api_key", "right")}

	drivertest.Power(t, d, "web", "running", "stopped")
	must(t, d.Power(t.Context(), "7", driver.Stop))
	if err := d.Power(t.Context(), "7", driver.Reboot); !errors.As(err, new(*driver.Unsure)) || !strings.Contains(err.Error(), "cannot reboot") {
		t.Errorf("the driver's Error came back as %v", err)
	}
	if err := d.Power(t.Context(), "7", "suspend"); err == nil || errors.As(err, new(*driver.Unsure)) {
		t.Errorf("an action that the driver lacks came back as %#v", err)
	}
	if nodes, err := d.List(t.Context()); err != nil || strings.Join(nodes[0].PublicIPs, " ") != "192.0.2.1" {
		t.Errorf("listed %+v (%v), want the address 192.0.2.1", nodes, err)
	}
}
