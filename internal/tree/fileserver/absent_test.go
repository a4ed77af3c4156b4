package fileserver

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
)

// fails checks for an error that names a cause, and that nobody can take for a missing file.
func fails(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q that is not fs.ErrNotExist", err, cause)
	}
}

// refuses checks that an environment can be neither listed nor read.
func refuses(t *testing.T, source Source, env, cause string) {
	t.Helper()
	_, err := source.List(t.Context(), env, "")
	fails(t, err, cause)
	_, err = source.Read(t.Context(), env, "f")
	fails(t, err, cause)
	_, err = Stat(t.Context(), source, env, "f")
	fails(t, err, cause)
}

func TestARemoteThatWasNeverFetchedIsNotEmpty(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, "r/own", "own")
	files := configured(t, dir, `fileserver_backend: [roots, gitfs]
file_roots: {base: [$/r], other: [$/r]}
gitfs_remotes: ['file://$/nowhere': [saltenv_blacklist: [other]]]`)
	refuses(t, files, "base", "nowhere has never been fetched: repository not found")
	_, err := files.Envs(t.Context())
	fails(t, err, "has never been fetched")
	serves(t, files, "base", "own", "own")
	lists(t, files, "other", "", "own")
}

func TestARootThatHasGoneIsNotEmpty(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, "one/a", "a", "two/b", "b", "formulas/x/c", "c")
	files := configured(t, dir, "file_roots: {base: [$/one, $/two, $/never, $/formulas/*]}")
	must(t, os.RemoveAll(dir+"/formulas/x"))
	lists(t, files, "base", "", "a b")

	must(t, os.Rename(dir+"/two", dir+"/away"))
	_, err := files.List(t.Context(), "base", "")
	fails(t, err, dir+"/two of file_roots has gone")
	must(t, files.ForgetMissing(t.Context()))
	lists(t, files, "base", "", "a")

	plant(t, dir, "two", "->unmounted")
	_, err = files.List(t.Context(), "base", "")
	fails(t, err, "is a link to unmounted")
}
