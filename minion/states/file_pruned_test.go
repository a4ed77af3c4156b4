package states_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestRmdirOfAFullFolder(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/full/f", "kept")
	if got := m.Call("file.rmdir", "path: $WORK/out/full").Result; got != false {
		t.Errorf("got %s, want False", value.Show(got))
	}
	sameText(t, "the file", m.Read("out/full/f"), "kept")
}

// pruneTree makes out/t, with the empty folders a/b and old, a file in full, and a link to the empty folder out/away/empty.
func pruneTree(t *testing.T) *statetest.Minion {
	t.Helper()
	m := statetest.New(t)
	m.Write("out/t/full/f", "kept")
	old := time.Now().Add(-72 * time.Hour)
	if err := errors.Join(
		os.MkdirAll(m.Path("out/t/a/b"), 0o755), os.Mkdir(m.Path("out/t/old"), 0o755), os.MkdirAll(m.Path("out/away/empty"), 0o755),
		os.Symlink(m.Path("out/away"), m.Path("out/t/link")), os.Chtimes(m.Path("out/t/old"), old, old),
	); err != nil {
		t.Fatal(err)
	}
	return m
}

// showBelow returns a value with its paths relative to out.
func showBelow(m *statetest.Minion, v any) string {
	return strings.ReplaceAll(value.Repr(v), m.Path("out")+"/", "")
}

func missingFolders(m *statetest.Minion) string {
	var gone []string
	for _, name := range []string{"away/empty", "t/a", "t/a/b", "t/full/f", "t/link", "t/old"} {
		if _, err := os.Lstat(m.Path("out/" + name)); err != nil {
			gone = append(gone, name)
		}
	}
	return strings.Join(gone, " ")
}

func TestRmdirOptions(t *testing.T) {
	const notEmpty = "[['t/full', 'the folder is not empty'], ['t', 'the folder is not empty']]"
	for _, c := range []struct{ args, result, gone string }{
		{"t/old", "True", "t/old"},
		{"t/a", "False", ""},
		{"t/a, recurse: true", "True", "t/a t/a/b"},
		{"t/old, older_than: 4", "False", ""},
		{"t/old, older_than: 2, verbose: true", "{'deleted': ['t/old'], 'errors': [], 'result': True}", "t/old"},
		{"t, recurse: true, older_than: 2, verbose: true", "{'deleted': ['t/old'], 'errors': [], 'result': True}", "t/old"},
		{"t, recurse: true, verbose: true", "{'deleted': ['t/a/b', 't/a', 't/old'], 'errors': " + notEmpty + ", 'result': False}", "t/a t/a/b t/old"},
		{"t/link, recurse: true", "t/link is not a folder", ""},
		{"t/old, older_than: -1", "cannot be negative", ""},
		{"t/old, older_than: soon", "older_than", ""},
	} {
		m := pruneTree(t)
		if got := showBelow(m, m.Call("file.rmdir", "path: $WORK/out/"+c.args).Result); !strings.Contains(got, c.result) {
			t.Errorf("%s gave %s, want %s", c.args, got, c.result)
		}
		sameText(t, "what "+c.args+" removed", missingFolders(m), c.gone)
	}
}

func TestPruned(t *testing.T) {
	for _, c := range []struct{ args, deleted, gone string }{
		{"t/old", "'t/old'", "t/old"},
		{"t/a, recurse: true", "['t/a', 't/a/b']", "t/a t/a/b"},
		{"t, ignore_errors: true", "['t/a', 't/a/b', 't/old']", "t/a t/a/b t/old"},
		{"t, recurse: true, older_than: 2", "['t/old']", "t/old"},
	} {
		m := pruneTree(t)
		args := "name: $WORK/out/" + c.args
		predicted := m.Try("file.pruned", m.Args(args), true).Changes
		sameText(t, "the dry run of "+c.args, showBelow(m, predicted.Get("deleted")), c.deleted)
		sameText(t, "the changes of "+c.args, showBelow(m, m.Converge("file.pruned", args).Changes.Get("deleted")), c.deleted)
		sameText(t, "what "+c.args+" removed", missingFolders(m), c.gone)
	}
}

func TestPrunedLeavesWhatIsNotAnEmptyFolder(t *testing.T) {
	m := pruneTree(t)
	m.Unchanged("file.pruned", "name: $WORK/out/t/link, recurse: true")
	m.Unchanged("file.pruned", "name: $WORK/out/t/full/f")
	changes := m.Fails("file.pruned", "name: $WORK/out/t/a", "$WORK/out/t/a: the folder is not empty").Changes
	sameText(t, "the changes", showBelow(m, changes), "{'deleted': [], 'errors': [['t/a', 'the folder is not empty']]}")
	sameText(t, "what was removed", missingFolders(m), "")
}
