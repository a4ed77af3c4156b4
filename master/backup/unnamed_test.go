package backup

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABackupHasNoNameUntilItIsVerified(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "natron.tar.gz")
	if err := os.WriteFile(path, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Save(path, func(w io.Writer) error {
		_, err := io.WriteString(w, "the keys")
		if files, _ := os.ReadDir(dir); len(files) != 1 {
			t.Errorf("a kill would leave %v", files)
		}
		return err
	})
	if content, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), "not kept") || string(content) != "earlier" {
		t.Errorf("got %v, and the file holds %q", err, content)
	}
}

func TestAFileIsKeptWhetherOrNotItCanBeLinked(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "kept")
	for _, content := range []string{"new", "replacing", "copied"} {
		file, err := newUnnamed(dir)
		if content == "copied" {
			_ = file.Close()
			file.File, _ = os.CreateTemp(dir, "")
			err = os.Remove(file.Name())
		}
		if err != nil {
			t.Fatal(err)
		}
		_, err = file.WriteString(content)
		err = errors.Join(err, file.keep(path), file.Close())
		got, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(dir); err != nil || string(got) != content || len(files) != 1 {
			t.Errorf("%s: got %q in %v, %v", content, got, files, err)
		}
	}
}
