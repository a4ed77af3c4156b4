package check

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestStepKeysInFilesOfOrdinaryStates(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"nested", "included", "other"} {
		write(t, filepath.Join(dir, name+".sls"), name+":\n  file.absent:\n    - name: /x\n    - for_each: [1]\n    - when: item\n")
	}
	write(t, filepath.Join(dir, "main.sls"), "include: [included]\nnest:\n  salt.runner:\n    - name: state.orch\n    - mods: nested\n")
	report := run(t, Request{FileRoots: []string{dir}})
	for _, f := range report.Findings {
		if filepath.Base(f.File) != "other.sls" || !strings.Contains(f.Message, "works if this file is run as an orchestration") {
			t.Errorf("there is the finding %+v", f)
		}
	}
	if len(report.Findings) != 2 {
		t.Errorf("want two findings, got:\n%s", report.Text())
	}
}
