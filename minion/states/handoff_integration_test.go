//go:build integration

package states_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// newSystemWithSalt is newFakeSystem with the stand-in for Salt, whose package manager has var/shelf for a database.
func newSystemWithSalt(t *testing.T, programs map[string]string, family string) fakeSystem {
	standIn, err := filepath.Abs("../../test/standin/python")
	if err != nil {
		t.Fatal(err)
	}
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Fatal(err)
	}
	wrapper := filepath.Join(t.TempDir(), "python")
	script := "#!/bin/sh\nPATH=" + filepath.Dir(python) + ":/usr/bin:/bin exec " + standIn + " \"$@\"\n"
	if err := os.WriteFile(wrapper, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	f := newFakeSystem(t, programs, "salt_modules: "+wrapper, "grains: {os_family: "+family+"}")
	f.Write("var/shelf", "")
	return f
}

// applied applies a text of states, and returns the results as text.
func (f fakeSystem) applied(states string) string {
	f.t.Helper()
	f.Write("srv/a.sls", states)
	outcome := f.Call("state.apply", "mods: a")
	if outcome.Code != 0 {
		f.t.Fatal(value.Show(outcome.Result))
	}
	return value.Show(outcome.Result)
}

func TestHandoffForAProvider(t *testing.T) {
	f := newSystemWithSalt(t, nil, "Alpine")
	systemShows(t, f.Converge("pkg.installed", "name: vim"), "{'shelved': 'vim'}")
	systemShows(t, f.Apply("pkg.installed", "name: vim").Comment.V, "can hold: False")
	f.expectCalls(`
pkg.install nano no_recommends=True => {'shelved': 'nano'}
pkg.list_pkgs => {'vim': '1', 'nano': '1'}
pkg.install ed vrsion=2 => 'pkg.install: there is no argument "vrsion", in Natron or in Salt'
pkg.hold vim => "pkg.hold: this machine has neither apt-get nor dnf, the package managers that Natron knows; and Salt's 'pkg.hold' is not available."
pkg.owner /bin/sh => "Salt's zone"
`)
	f.applied(`{% do salt['pkg.install']('from-template') %}
a:
  module.run:
    - pkg.install: [from-state, no_recommends: True]`)
	f.Write("srv/_modules/own.py", "def install():\n    return __salt__['pkg.install']('from-python')\n")
	f.Call("saltutil.sync_modules", "")
	f.expectCalls("own.install => {'shelved': 'from-python'}")
	systemShows(t, f.Read("var/shelf"), "vim\nnano\nfrom-template\nfrom-state\nfrom-python\n")

	warned := f.Apply("pkg.installed", "name: vim, vrsion: 2")
	if !strings.Contains(value.Show(warned.Extra), `there is no argument "vrsion"`) {
		t.Errorf("got %s, want a warning", value.Show(warned.Extra))
	}
}

func TestHandoffForAnArgument(t *testing.T) {
	f := newSystemWithSalt(t, map[string]string{"dpkg-query": "", "apt-get": "echo broken >&2; exit 100"}, "Debian")
	t.Setenv("DPKG_ADMINDIR", f.Path("var"))
	f.Fails("pkg.installed", "name: vim", "broken")
	f.Fails("pkg.installed", "name: vim, debconf: false", "broken")
	systemShows(t, f.Read("var/shelf"), "")
	f.Write("var/calls", "")
	f.Converge("pkg.installed", "name: vim, debconf: salt://answers")
	f.expectCalls(`
pkg.install nano root=/mnt => {'shelved': 'nano'}
pkg.install ed root=/mnt vrsion=2 => 'pkg.install: there is no argument "vrsion", in Natron or in Salt'
timezone.get_zone loglevel=quiet => 'timezone.get_zone: there is no argument "loglevel"'
`)
	f.Fails("pkg.installed", "name: x, debconf: a, sources: [x: 'http://localhost/x.deb']", "cannot be verified")
	f.Fails("pkg.installed", "name: x, debconf: a, fromrepo: --purge", "begin with -")
	f.ran(0, "apt-get")

	// What Salt's function has cached does not outlast a change by a built-in one.
	results := f.applied(`
vim: {pkg.installed: [debconf: a]}
$WORK/var/shelf: {file.append: [text: emacs]}
emacs: {pkg.installed: [debconf: a]}`)
	if strings.Contains(results, "shelved") {
		t.Error(results)
	}
}

func TestHandoffOfEventText(t *testing.T) {
	f := newSystemWithSalt(t, nil, "Alpine")
	install := func(name string) any {
		return fn.Conclude(f.Env.Call(t.Context(), "pkg.install", fn.Call(value.Marked(name, value.Event)))).Result
	}
	systemShows(t, install("vim"), "{'shelved': 'vim'}")
	for _, name := range []string{"--purge", "a b", "/tmp/a.apk"} {
		if result := value.Str(install(name)); !strings.Contains(result, "is event text") {
			t.Errorf("%s: got %s, want a refusal", name, result)
		}
	}
	_, err := f.Env.Call(t.Context(), "cmd.run", fn.Call(value.Marked("a; b", value.Event)).With("password", "x"))
	if err == nil {
		t.Error("a command with event text ran")
	}
	systemShows(t, f.Read("var/shelf"), "vim\n")
}

func TestHandoffOfAWatchedService(t *testing.T) {
	inSandbox(t, func(m realSystem) { // whose /run shows no systemd
		f := newSystemWithSalt(m.t, nil, "Alpine")
		results := f.applied(`
change: test.succeed_with_changes
web: {service.running: [watch: [test: change]]}
db: {service.running: [listen: [test: change]]}
mail: service.running`)
		for name, want := range map[string]int{"web": 1, "db": 1, "mail": 0} {
			if strings.Count(results, "rc restarted "+name) != want {
				t.Errorf("want %d restarts of %s in %s", want, name, results)
			}
		}
	})
}
