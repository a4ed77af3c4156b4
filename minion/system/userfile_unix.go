//go:build unix

package system

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxUserFile bounds what a user can have the minion read.
const maxUserFile = 64 << 20

func (f UserFile) inHome(path string) bool {
	return f.Owner != nil && strings.HasPrefix(path+"/", filepath.Clean(f.Owner.Home)+"/")
}

// trustedLink returns the target of a link that, like its folder, belongs to root or to this process's user.
func trustedLink(dir int, name string) (string, error) {
	var link, folder unix.Stat_t
	if err := cmp.Or(unix.Fstatat(dir, name, &link, unix.AT_SYMLINK_NOFOLLOW), unix.Fstat(dir, &folder)); err != nil || link.Mode&unix.S_IFMT != unix.S_IFLNK {
		return "", err
	}
	trusted := func(uid uint32) bool { return uid == 0 || int(uid) == os.Geteuid() }
	if !trusted(link.Uid) || !trusted(folder.Uid) {
		return "", fmt.Errorf("%s is a symbolic link that a user may have made, and is not followed", name)
	}
	target := make([]byte, 4096)
	n, err := unix.Readlinkat(dir, name, target)
	return string(target[:max(n, 0)]), err
}

// enter calls a function with the file's folder, and its name in it. With create it makes missing folders.
func (f UserFile) enter(create bool, use func(dir int, name string) error) (err error) {
	const folder = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open("/", folder, 0)
	if err != nil {
		return err
	}
	defer func() {
		_ = unix.Close(dir)
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Path, err)
		}
	}()
	split := func(path string) []string { return strings.FieldsFunc(path, func(r rune) bool { return r == '/' }) }
	written := split(f.Path)
	for parts, links := written, 0; len(parts) > 0 && links < 40; {
		name, rest := parts[0], parts[1:]
		target, err := trustedLink(dir, name)
		missing := errors.Is(err, fs.ErrNotExist)
		switch {
		case err != nil && !missing:
			return err
		case target != "":
			name = "."
			rest = append(split(target), rest...)
			links = links + 1
			if filepath.IsAbs(target) {
				name = "/"
			}
		case len(rest) == 0:
			return use(dir, name)
		}
		owned := missing && create && f.inHome("/"+filepath.Join(written[:max(0, len(written)-len(rest))]...))
		if missing && create {
			if err := unix.Mkdirat(dir, name, 0o700); err != nil {
				return err
			}
		}
		next, err := unix.Openat(dir, name, folder, 0)
		if err != nil {
			return err
		}
		_ = unix.Close(dir)
		dir, parts = next, rest
		if owned {
			err = unix.Fchown(dir, f.Owner.UID, f.Owner.GID)
		} else if missing && create {
			err = unix.Fchmod(dir, 0o755)
		}
		if err != nil {
			return err
		}
	}
	return unix.ELOOP
}

// Read returns the file's lines. One that is missing has none.
func (f UserFile) Read() (*Table, error) {
	t := &Table{Path: f.Path}
	err := f.enter(false, func(dir int, name string) error {
		fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), name)
		defer file.Close()
		var info unix.Stat_t
		switch err := unix.Fstat(fd, &info); {
		case err != nil:
			return err
		case info.Mode&unix.S_IFMT != unix.S_IFREG || info.Size > maxUserFile:
			return fmt.Errorf("it is not a regular file of at most %d MiB", maxUserFile>>20)
		case info.Nlink > 1 && f.Owner != nil && int(info.Uid) != f.Owner.UID:
			return errors.New("it is a hard link to another user's file")
		}
		data, err := io.ReadAll(io.LimitReader(file, maxUserFile))
		t.Lines = splitLines(CleanText(data))
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return t, err
}

// Write replaces the file atomically. It keeps its owner and mode.
func (f UserFile) Write(t *Table) error {
	return f.enter(true, func(dir int, name string) error {
		uid, gid, mode := -1, -1, fs.FileMode(0o644)
		var old unix.Stat_t
		if unix.Fstatat(dir, name, &old, unix.AT_SYMLINK_NOFOLLOW) == nil && old.Mode&unix.S_IFMT == unix.S_IFREG {
			uid = int(old.Uid)
			gid = int(old.Gid)
			mode = fs.FileMode(old.Mode & 0o777)
		} else if f.inHome(f.Path) {
			uid, gid, mode = f.Owner.UID, f.Owner.GID, 0o600
		}
		temporary := ".natron-" + rand.Text()
		fd, err := unix.Openat(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), temporary)
		_, err = file.WriteString(joinLines(t.Lines))
		if err = cmp.Or(err, file.Chown(uid, gid), file.Chmod(mode), file.Sync(), file.Close()); err == nil {
			err = unix.Renameat(dir, temporary, dir, name)
		}
		if err != nil {
			_ = unix.Unlinkat(dir, temporary, 0)
		}
		return err
	})
}

// MakeHome makes a user's missing home folder.
func MakeHome(path string, u *User) error {
	owner := *u
	owner.Home = path
	return UserFile{Path: path + "/.", Owner: &owner}.enter(true, func(int, string) error { return nil })
}
