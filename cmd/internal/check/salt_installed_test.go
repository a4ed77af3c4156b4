//go:build integration

package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// standIn returns a Python whose Salt is the stand-in, with some more modules.
func standIn(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../../test/standin")); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"states/elsewhere.py":  "def __virtual__():\n    return False\ndef present(name, size=1): pass\n",
		"states/win_only.py":   "def present(name): pass\n",
		"states/pkg.py":        "def installed(name, **kwargs):\n    \"\"\"\n    :param bool gently:\n    \"\"\"\n",
		"modules/timezone.py":  "def get_zone(clock=None): pass\n",
		"serializers/runes.py": "def serialize(obj, **options): pass\n",
		"states/host.py":       "def present(name, ip, flavour=None): pass\n",
		"auth/badge.py":        "def auth(username, password): pass\n",
		"tops/menu.py":         "def top(**kwargs): pass\n",
		"beacons/smoke.py":     "def beacon(config): pass\n",
		"pillar/pantry.py":     "def ext_pillar(minion_id, pillar): pass\n",
		"utils/all_labels.py":  "from salt.utils.labels import *\n",
	} {
		write(t, filepath.Join(dir, "salt", name), text)
	}
	return filepath.Join(dir, "python")
}

func TestSaltSupplies(t *testing.T) {
	python := standIn(t)
	trySite(t, "testdata/salt/site.txtar", func(text string) string { return strings.ReplaceAll(text, "$PYTHON", python) })
}

func TestEachSideNeedsSalt(t *testing.T) {
	dir, python := t.TempDir(), standIn(t)
	write(t, filepath.Join(dir, "salt/a.sls"), "a: {loaf.baked: [name: /a]}")
	write(t, filepath.Join(dir, "master"), "root_dir: "+dir+"\nfile_roots: {base: ["+dir+"/salt]}\npillar_roots: {}\nsalt_modules: "+python)
	if report := run(t, Request{ConfigDir: dir}); len(report.Supplied) != 1 || report.Count(Error) != 0 {
		t.Errorf("with the master alone:\n%s", report.Text())
	}
	write(t, filepath.Join(dir, "minion"), "root_dir: "+dir)
	if report := run(t, Request{ConfigDir: dir}); report.Count(Error) != 1 || !strings.Contains(report.Text(), "on both the master and the minions") {
		t.Errorf("with a minion that lacks the option:\n%s", report.Text())
	}
	if report := run(t, Request{ConfigDir: dir, SaltModules: python}); report.Count(Error) != 0 {
		t.Errorf("with the flag:\n%s", report.Text())
	}
	if _, err := Run(t.Context(), Request{ConfigDir: dir, SaltModules: filepath.Join(dir, "none")}); err == nil {
		t.Error("a Python that is not there is accepted")
	}
}
