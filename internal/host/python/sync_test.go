package python_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

// shows fails unless an outcome, as it is printed, has each text in it.
func shows(t testing.TB, outcome fn.Outcome, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if got := value.Str(value.Mask(outcome.Result)); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestOnlyCustomCodeNeedsPython(t *testing.T) {
	m := statetest.New(t, "python_executable: $WORK/none")
	m.Write("srv/top.sls", "base: {'*': [plain]}")
	m.Write("srv/plain.sls", "{{ salt['test.echo']('fine') }}: test.nop")
	m.Write("srv/_modules/till.py", "def __virtual__():\n    return not __opts__['test']\n")
	shows(t, m.Call("state.apply", ""), "test_|-fine_|-fine_|-nop", "'result': True")
	shows(t, m.Call("till.open", ""), "salt://_modules/till.py", "python_executable")
}

func TestSyncFollowsTheTree(t *testing.T) {
	m := statetest.New(t, "extmod_blacklist: {modules: [banned]}")
	for _, name := range []string{"a.py", "kit/__init__.py", "banned.py", "notes.txt"} {
		m.Write("srv/_modules/"+name, "")
	}
	shows(t, m.Call("saltutil.sync_modules", ""), "['modules.a', 'modules.kit.__init__']")
	shows(t, m.Call("saltutil.sync_modules", ""), "[]")
	if err := os.Remove(m.Path("srv/_modules/a.py")); err != nil {
		t.Fatal(err)
	}
	m.Call("saltutil.sync_modules", "")
	shows(t, m.Call("saltutil.list_extmods", ""), "{'modules': ['kit']}")
}

func TestSyncRemovesNothingWithoutKnowingTheTree(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/_modules/a.py", "")
	shows(t, m.Call("saltutil.sync_modules", ""), "['modules.a']")
	shows(t, m.Call("saltutil.sync_modules", "saltenv: absent"), "[]")
	shows(t, m.Call("saltutil.list_extmods", ""), "{'modules': ['a']}")

	// A top file that does not render may name another environment that has the module.
	m.Write("srv/top.sls", "{{ broken")
	m.Write("srv/_modules/b.py", "")
	if err := os.Remove(m.Path("srv/_modules/a.py")); err != nil {
		t.Fatal(err)
	}
	shows(t, m.Call("saltutil.sync_modules", ""), "['modules.b']")
	shows(t, m.Call("saltutil.list_extmods", ""), "{'modules': ['a', 'b']}")
}

func TestSyncedFilesStayInTheirFolder(t *testing.T) {
	m := statetest.New(t)
	folder := filepath.Join(m.Env.Config.DataDir, "extmods", "_modules")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(m.Path("out"), filepath.Join(folder, "link")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../stray.py", m.Path("out/stray.py"), "link/stray.py"} {
		if _, _, err := m.Env.Python.Store("modules", map[string][]byte{name: nil}, true); err == nil {
			t.Errorf("%s was taken", name)
		}
	}
	err := filepath.WalkDir(m.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "stray.py" {
			t.Errorf("%s was written", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
