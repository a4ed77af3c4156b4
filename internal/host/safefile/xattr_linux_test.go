//go:build integration

package safefile

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// This needs a file system with access lists.
func TestWriteKeepsTheAccessList(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	// user::rw- user:99:r-- group::--- mask::r-- other::---. Without the list, the mask would let the group read.
	acl := []byte("\x02\x00\x00\x00\x01\x00\x06\x00\xff\xff\xff\xff\x02\x00\x04\x00\x63\x00\x00\x00\x04\x00\x00\x00\xff\xff\xff\xff" +
		"\x10\x00\x04\x00\xff\xff\xff\xff\x20\x00\x00\x00\xff\xff\xff\xff")
	if err := errors.Join(Write(path, nil, Attrs{}), unix.Setxattr(path, aclAttribute, acl, 0), Write(path, []byte("new"), Attrs{})); err != nil {
		t.Fatal(err)
	}
	got := make([]byte, len(acl))
	if _, err := unix.Getxattr(path, aclAttribute, got); err != nil || !bytes.Equal(got, acl) {
		t.Errorf("the list is %x, %v", got, err)
	}
}
