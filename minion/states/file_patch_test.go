//go:build integration

package states_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestFilePatch(t *testing.T) {
	const head = "--- a/conf\n+++ b/conf\n@@ -1,2 +1,3 @@\n one\n two\n"
	m := statetest.New(t)
	m.Write("srv/add.patch", head+"+{{ word }}\n")
	m.Write("srv/half.patch", head+"+x\n--- a/other\n+++ b/other\n@@ -1 +1 @@\n-absent\n+y\n")
	for _, name := range []string{"name: $WORK/out/conf", "name: $WORK/out, strip: 1", "name: $WORK/out, options: -p1 -l"} {
		m.Write("out/conf", "one\ntwo\n")
		r := m.Converge("file.patch", name+", source: 'salt://add.patch', template: jinja, context: {word: three}")
		sameText(t, "the exit code", r.Changes.Get("retcode"), "0")
		sameText(t, "the file", m.Read("out/conf"), "one\ntwo\nthree\n")
	}

	m.Write("out/conf", "one\ntwo\n")
	m.Write("out/other", "else\n")
	m.Fails("file.patch", "name: $WORK/out, strip: 1, source: 'salt://half.patch'", "does not fit")
	m.Fails("file.patch", "name: $WORK/out/conf, source: 'salt://add.patch', options: -o /dev/null", "options cannot")
	m.Fails("file.patch", "name: $WORK/out/gone, source: 'salt://add.patch'", "does not exist")
	for key, v := range map[string]any{"context": value.NewDict("word", value.Marked("x\n+y", value.Event)), "options": value.Marked("-l", value.Event)} {
		args := m.Args("name: $WORK/out/conf, source: 'salt://add.patch', template: jinja, defaults: {word: x}")
		args.Set(key, v)
		if r := m.Try("file.patch", args, false); !r.Failed() || !strings.Contains(value.Str(r.Comment.V), "event") {
			t.Errorf("event text in %s: %v", key, r.Comment.V)
		}
	}
	if left, err := os.ReadDir(m.Path("out")); err != nil || len(left) != 2 || m.Read("out/conf") != "one\ntwo\n" {
		t.Errorf("patches that failed left %v, and %q", left, m.Read("out/conf"))
	}
}
