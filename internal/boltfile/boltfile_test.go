package boltfile

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestANewerFileIsRefusedAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file.db")
	db, err := Open(path, 2)
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	before, _ := os.ReadFile(path)
	if _, err := Open(path, 1); err == nil || !strings.Contains(err.Error(), "a newer version of Natron wrote it") {
		t.Fatalf("got %v", err)
	}
	if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) {
		t.Error("the file was changed")
	}
}
