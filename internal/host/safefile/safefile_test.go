package safefile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestCopyIsPrivateAndAtomic(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "f")
	if err := Write(path, []byte("old"), Attrs{Mode: Bits(0o640)}); err != nil {
		t.Fatal(err)
	}
	check := func(want string, files int) {
		t.Helper()
		entries, _ := os.ReadDir(dir)
		if data, _ := os.ReadFile(path); string(data) != want || len(entries) != files {
			t.Errorf("the file has %q and the folder %v", data, entries)
		}
		for _, entry := range entries {
			if info, _ := entry.Info(); info.Mode() != map[bool]os.FileMode{true: 0o640, false: 0o600}[entry.Name() == "f"] {
				t.Errorf("%s has the mode %v", entry.Name(), info.Mode())
			}
		}
	}
	midway := readerFunc(func([]byte) (int, error) {
		check("old", 2)
		return 0, io.EOF
	})
	if Copy(Host, path, io.MultiReader(strings.NewReader("new"), midway, iotest.ErrReader(errors.New("cut"))), Attrs{}) == nil {
		t.Error("a failed read went unnoticed")
	}
	check("old", 1)
	if err := Write(path, []byte("new"), Attrs{}); err != nil {
		t.Fatal(err)
	}
	check("new", 1)
}

func TestResolve(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(os.MkdirAll(dir+"/a/b", 0o755), os.Symlink("a/b", dir+"/short"),
		os.Symlink("../f", dir+"/a/b/link"), os.Symlink("loop", dir+"/loop")); err != nil {
		t.Fatal(err)
	}
	if got, err := Resolve(dir + "/short/link"); got != dir+"/a/f" {
		t.Errorf("the link leads to %s, %v", got, err)
	}
	if _, err := Resolve(dir + "/loop"); err == nil {
		t.Error("a loop was resolved")
	}
}
