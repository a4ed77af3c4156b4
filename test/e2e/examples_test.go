package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/cmd/cmdtest"
)

// natronIn runs a command with a configuration folder, and returns what it prints on its standard output.
func natronIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var out, complaints bytes.Buffer
	if code := cmdtest.Main(t.Context(), append(append([]string{"natron"}, args...), "-c", dir), nil, &out, &complaints); code != 0 {
		t.Fatalf("natron %s: exit code %d\n%s%s", strings.Join(args, " "), code, &out, &complaints)
	}
	return out.String()
}

func TestExampleSitesPassTheirOwnTests(t *testing.T) {
	for _, site := range []string{"remediation", "push-deploy"} {
		t.Run(site, func(t *testing.T) {
			t.Chdir(filepath.Join("../../examples", site))
			natronIn(t, ".", "rules", "check", "--strict")
			natronIn(t, ".", "rules", "test", "--file", "rules_test.yaml")
			natronIn(t, ".", "orch", "test", "--file", "orch_test.yaml")
			if out := natronIn(t, ".", "orch", "check"); out != "Orchestrations checked: 1. Findings: 0.\n" {
				t.Error(out)
			}
			if lines := siteLines(t); lines >= 60 {
				t.Errorf("the site has %d lines, want fewer than 60", lines)
			}
		})
	}
}

// siteLines counts the lines below the working folder, except those of tests and of the README.
func siteLines(t *testing.T) (lines int) {
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(path, "_test.yaml") || path == "README.md" {
			return err
		}
		text, err := os.ReadFile(path)
		lines += bytes.Count(text, []byte("\n"))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}
