package master

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/natronhq/natron/internal/config"
)

func TestHoursForWhichJobsEventsAndRunsAreKept(t *testing.T) {
	for written, want := range map[string]string{
		"":                        "168 168 720",
		"keep_jobs: 2":            "2 2 2",
		"keep_jobs_seconds: 0":    "0 0 0",
		"keep_runs_seconds: 3600": "168 168 1",
		"{keep_jobs: 5, keep_jobs_seconds: 3600, keep_runs_seconds: 7200}": "1 1 2",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "master"), []byte(written), 0o600); err != nil {
			t.Fatal(err)
		}
		files, err := config.Load(dir, "master")
		if err != nil {
			t.Fatal(err)
		}
		o, err := loadFleetOptions(files)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(o.KeepJobs.Hours(), o.KeepEvents.Hours(), o.KeepRuns.Hours()); got != want {
			t.Errorf("%q gives %s, want %s", written, got, want)
		}
	}
}
