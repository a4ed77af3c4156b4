//go:build integration

package states_test

import (
	"os"
	"testing"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/minion/states/statetest"
)

// This needs root.
func TestFileOwners(t *testing.T) {
	m := statetest.New(t)
	outsideLink(t, m)
	owns := func(name string, user int, mode string) {
		t.Helper()
		info, err := os.Lstat(m.Path(name))
		mustSucceed(t, err)
		if has := safefile.Of(info); has.User.Int() != user || mode != "" && has.Mode.String() != mode {
			t.Errorf("%s has the owner %d and the mode %s, want %d and %q", name, has.User.Int(), has.Mode, user, mode)
		}
	}
	m.Converge("file.managed", "name: $WORK/out/d/sub/f, contents: a, user: 4321, mode: 4750, makedirs: true")
	owns("out/d/sub", 4321, "0750")
	m.Converge("file.managed", "name: $WORK/out/d/sub/f, contents: b")
	m.Converge("file.replace", "name: $WORK/out/d/sub/f, pattern: b, repl: c")
	owns("out/d/sub/f", 4321, "4750")
	owns("out/d/sub/f.bak", 4321, "")
	m.Converge("file.copy", "name: $WORK/out/copy, source: $WORK/out/d/sub/f")
	owns("out/copy", 0, "0750")

	m.Converge("file.directory", "name: $WORK/out/d, user: 4322, group: root, recurse: [user, group]")
	owns("out/d/out", 4322, "")
	owns("out/d/sub/f", 4322, "0750")
	m.Converge("file.symlink", "name: $WORK/out/d/out, target: ../../outside, user: 4323")

	m.Write("srv/a", tarOf(t, "app/bin/run=1", "app/out->../../outside"))
	m.Converge("archive.extracted", "name: $WORK/out, source: 'salt://a', user: 4324")
	owns("out/app/bin", 4324, "")
	m.Converge("archive.extracted", "name: $WORK/out, source: 'salt://a', user: 4325")
	owns("out/app/bin/run", 4325, "0750")
	owns("outside", 0, "")
	owns("outside/f", 0, "")
}
