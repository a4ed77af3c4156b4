package check

import (
	"path/filepath"
	"testing"
)

func TestAStateMayNameItsEnvironment(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a.sls"), "/a: {file.managed: [__env__: next]}")
	if report := run(t, Request{FileRoots: []string{dir}}); report.Files != 1 || len(report.Findings) > 0 {
		t.Error(report.Text())
	}
}
