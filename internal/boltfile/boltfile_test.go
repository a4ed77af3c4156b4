package boltfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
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

func TestADamagedFileIsAnError(t *testing.T) {
	path, page := filepath.Join(t.TempDir(), "file.db"), os.Getpagesize()
	db, err := Open(path, 1)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(Meta).Put([]byte("pad"), make([]byte, 50*page)) })
	if err = errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(path)
	for name, content := range map[string][]byte{
		"cut short":   whole[:20*page],
		"overwritten": append(whole[:2*page:2*page], bytes.Repeat([]byte{0xAB}, len(whole)-2*page)...),
		"zeroed":      make([]byte, len(whole)),
	} {
		path := filepath.Join(t.TempDir(), "file.db")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path, 1); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
