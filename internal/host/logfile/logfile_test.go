//go:build unix

package logfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestALogFollowsItsRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "log")
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	write := func(line string) error {
		_, err := f.Write([]byte(line))
		return err
	}
	if err := errors.Join(write("old"), os.Rename(path, path+".1"), write("new"), f.Close()); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{path: "new", path + ".1": "old"} {
		if got, err := os.ReadFile(name); string(got) != want {
			t.Errorf("%s has %q, want %q: %v", name, got, want, err)
		}
	}
}
