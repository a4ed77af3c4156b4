package fileserver

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/pyre"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// plant writes files, given as path and text in turn. A text that begins with "->" makes a link, and $ is the folder.
func plant(t testing.TB, dir string, files ...string) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		path, text := filepath.Join(dir, files[i]), strings.ReplaceAll(files[i+1], "$", dir)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
}

func configured(t testing.TB, dir, text string) *Backends {
	t.Helper()
	plant(t, dir, "master", "root_dir: $\n"+text)
	cfg, err := config.LoadMaster(dir)
	must(t, err)
	backends, err := NewBackends(&cfg.Common, nil, slog.New(slog.DiscardHandler))
	must(t, err)
	return backends
}

// serves checks files, given as path and text in turn. The text "" stands for a file that is not served.
func serves(t *testing.T, source Source, env string, files ...string) {
	t.Helper()
	for i := 0; i < len(files); i += 2 {
		data, err := source.Read(t.Context(), env, files[i])
		_, statErr := Stat(t.Context(), source, env, files[i])
		if missing := files[i+1] == ""; string(data) != files[i+1] || missing != errors.Is(err, fs.ErrNotExist) || missing != (statErr != nil) {
			t.Errorf("%s in %s is %.40q, %v, %v; want %.40q", files[i], env, data, err, statErr, files[i+1])
		}
	}
}

func lists(t *testing.T, source Source, env, prefix, want string) {
	t.Helper()
	paths, err := source.List(t.Context(), env, prefix)
	if got := strings.Join(paths, " "); got != want || err != nil {
		t.Errorf("%s lists %q below %q, %v; want %q", env, got, prefix, err, want)
	}
}

func TestLinksStayInsideTheRoots(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, "one/a/f", "f", "two/a/f", "hidden", "two/g", "g", "private/key", "secret", "one-more/key", "secret", "root", "->one",
		"one/rel", "->a/f", "one/abs", "->$/one/a/f", "one/across", "->../two/g", "one/dir", "->$/one/a", "one/a/up", "->..",
		"one/out", "->../private/key", "one/outdir", "->$/private", "one/near", "->../one-more/key", "one/loop", "->loop", "one/gone", "->nothing")
	must(t, syscall.Mkfifo(filepath.Join(dir, "one/pipe"), 0o644))
	files := configured(t, dir, "file_roots: {base: [$/root, $/two, $/absent]}")
	serves(t, files, "base", "a/f", "f", "rel", "f", "abs", "f", "across", "g", "dir/f", "f",
		"out", "", "outdir/key", "", "near", "", "../private/key", "", dir+"/private/key", "", "a/../../private/key", "",
		"loop", "", "gone", "", "pipe", "", "a", "", "a/f/g", "", "a\x00", "", "", "")
	lists(t, files, "base", "", "a/f abs across dir/f g rel")
	lists(t, files, "base", "dir/", "dir/f")
	lists(t, files, "base", "outdir/", "")
	lists(t, files, "base", "../", "")
}

func TestIgnoredFilesAreNotServedByAnySpelling(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, "r/.git/config", "x", "r/a.swp", "x", "r/d/keep", "x", "r/link", "->d")
	files := configured(t, dir, "file_roots: {base: [$/r]}\nfile_ignore_glob: ['*.swp']\nfile_ignore_regex: ['/\\.git(\\Z|/)']")
	serves(t, files, "base", ".git/config", "", "d/../.git/config", "", "a.swp", "", "a.swp/.", "", "d/keep", "x")
	lists(t, files, "base", "", "d/keep link/keep")
}

func TestAnIgnoreListThatRunsOutOfTimeFailsTheListing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	plant(t, dir, "r/"+strings.Repeat("a", 60), "x")
	files := configured(t, dir, "file_roots: {base: [$/r]}\nfile_ignore_regex: ['(a+)+b']")
	if names, err := files.List(t.Context(), "base", ""); !errors.Is(err, pyre.ErrTimeout) {
		t.Errorf("got %v, %v; want a time-out", names, err)
	}
}

func TestAnyEnvironment(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, "envs/qa/f", "qa", "f", "outside")
	files := configured(t, dir, "file_roots: {__env__: [$/envs/__env__]}")
	serves(t, files, "qa", "f", "qa")
	serves(t, files, "..", "f", "")
	serves(t, files, ".", "qa/f", "")
}

func TestEntriesAndModes(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, "r/d/run", "abc", "r/link", "->d/run")
	must(t, errors.Join(os.Mkdir(dir+"/r/empty", 0o755), os.Chmod(dir+"/r/d/run", 0o750)))
	files := configured(t, dir, "file_roots: {base: [$/r]}")
	entries, err := files.Entries(t.Context(), "base", "")
	must(t, err)
	if got, want := fmt.Sprint(entries, EmptyDirs(entries)), "[{d true } {d/run false } {empty true } {link false d/run}] [empty]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if info, err := files.Stat(t.Context(), "base", "link"); err != nil || info.Mode != 0o750 || !strings.HasPrefix(info.Hash, "ba7816bf") {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestSnapshotKeepsOneVersion(t *testing.T) {
	dir := t.TempDir()
	plant(t, dir, "r/a", "old")
	files := configured(t, dir, "file_roots: {base: [$/r]}")
	snapshot := Snapshot(files)
	for range 2 {
		serves(t, snapshot, "base", "a", "old", "b", "")
		lists(t, snapshot, "base", "", "a")
		plant(t, dir, "r/a", "new", "r/b", "new")
	}
	serves(t, files, "base", "a", "new", "b", "new")
}
