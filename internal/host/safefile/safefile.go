// Package safefile replaces files atomically, and never lets one be read more widely than was asked for.
package safefile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/natronhq/natron/internal/host/platform"
)

const onWindows = runtime.GOOS == "windows"

// Tree is where names are looked up: Host, or an *os.Root, which no name or link leads out of.
type Tree interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	Mkdir(name string, perm fs.FileMode) error
	Symlink(target, name string) error
	Lchown(name string, uid, gid int) error
	Chmod(name string, mode fs.FileMode) error
	Rename(from, to string) error
	Remove(name string) error
}

// Host is the whole file system.
var Host Tree = host{}

type host struct{}

func (host) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
func (host) Stat(name string) (fs.FileInfo, error)     { return os.Stat(name) }
func (host) Lstat(name string) (fs.FileInfo, error)    { return os.Lstat(name) }
func (host) Mkdir(name string, perm fs.FileMode) error { return os.Mkdir(name, perm) }
func (host) Symlink(target, name string) error         { return os.Symlink(target, name) }
func (host) Lchown(name string, uid, gid int) error    { return os.Lchown(name, uid, gid) }
func (host) Chmod(name string, mode fs.FileMode) error { return os.Chmod(name, mode) }
func (host) Rename(from, to string) error              { return os.Rename(from, to) }
func (host) Remove(name string) error                  { return os.Remove(name) }

// Missing reports whether an error says that nothing has the name.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Write replaces a file, or makes it. A symbolic link of that name is replaced too: to write through it, call Resolve first.
func Write(path string, data []byte, attrs Attrs) error {
	return Copy(Host, path, bytes.NewReader(data), attrs)
}

// Copy is Write for content that is read as it is written. If reading fails, the old file stays.
func Copy(tree Tree, name string, content io.Reader, attrs Attrs) error {
	old, err := tree.Lstat(name)
	switch {
	case err != nil && !Missing(err):
		return err
	case err != nil || old.Mode()&fs.ModeSymlink != 0:
		old = nil
	case !old.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", name)
	case strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/sys/"):
		return overwrite(tree, name, content, attrs)
	default:
		attrs = attrs.Or(Of(old))
	}
	perm := fs.FileMode(0o600)
	if attrs == (Attrs{}) {
		perm = 0o666
	} else if !attrs.Mode.Given() {
		if attrs.Mode, err = defaultMode(tree, name); err != nil {
			return err
		}
	}
	temporary := beside(name)
	f, err := tree.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return about(name, err)
	}
	defer f.Close()
	err = fill(f, content, attrs, tree, name, old != nil)
	if onWindows { // which neither renames nor removes an open file
		err = cmp.Or(err, f.Close())
	}
	if err == nil {
		if err = tree.Rename(temporary, name); err == nil && onWindows {
			return nil
		} else if err == nil {
			return f.Close()
		}
	}
	_ = tree.Remove(temporary)
	if errors.Is(err, syscall.EBUSY) { // a mount point, as /etc/hosts is in a container
		return overwrite(tree, name, io.NewSectionReader(f, 0, 1<<62), attrs)
	}
	return about(name, err)
}

func fill(f *os.File, content io.Reader, attrs Attrs, tree Tree, name string, replaces bool) error {
	if _, err := io.Copy(f, content); err != nil {
		return err
	}
	if replaces {
		if err := inheritXattrs(f, tree, name); err != nil {
			return err
		}
	}
	if attrs != (Attrs{}) {
		if err := attrs.apply(f); err != nil {
			return err
		}
	}
	if replaces { // a power cut must leave the old content or the new
		return f.Sync()
	}
	return nil
}

// Flush returns once a file's content is on disk. Copy does that only for a file that it replaces.
func Flush(tree Tree, name string) error {
	access := os.O_RDONLY
	if onWindows { // which flushes only what is open for writing
		access = os.O_RDWR
	}
	f, err := tree.OpenFile(name, access|platform.NoFollow|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

func overwrite(tree Tree, name string, content io.Reader, attrs Attrs) error {
	f, err := tree.OpenFile(name, os.O_WRONLY|os.O_TRUNC|platform.NoFollow, 0)
	if err != nil {
		return err
	}
	if err = attrs.apply(f); err == nil {
		_, err = io.Copy(f, content)
	}
	return errors.Join(err, f.Close())
}

// defaultMode asks the system what a new file would get. Reading the umask would change it for every thread.
func defaultMode(tree Tree, name string) (Mode, error) {
	probe := beside(name)
	f, err := tree.OpenFile(probe, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return Mode{}, about(name, err)
	}
	info, err := f.Stat()
	if err = errors.Join(err, f.Close(), tree.Remove(probe)); err != nil {
		return Mode{}, err
	}
	return Of(info).Mode, nil
}

func beside(name string) string {
	dir, _ := filepath.Split(name)
	return fmt.Sprintf("%s.natron-%016x~", dir, rand.Uint64())
}

// about puts a file's name in the place of its temporary one.
func about(name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(failed.Path, ".natron-") {
		return fmt.Errorf("cannot write %s: %w", name, failed.Err)
	}
	return err
}

// Set gives a file, a folder or a symbolic link itself the attributes.
func Set(tree Tree, name string, attrs Attrs) error {
	info, err := tree.Lstat(name)
	if err != nil || attrs.Unmet(info) == (Attrs{}) {
		return err
	}
	if info.IsDir() || info.Mode().IsRegular() {
		f, err := tree.OpenFile(name, os.O_RDONLY|platform.NoFollow|syscall.O_NONBLOCK, 0)
		if err == nil {
			defer f.Close()
			return attrs.apply(f)
		} else if !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	attrs = attrs.Unmet(info)
	if attrs.Mode.Given() {
		if err := tree.Chmod(name, attrs.Mode.fileMode()); err != nil {
			return err
		}
	}
	return tree.Lchown(name, attrs.User.Int(), attrs.Group.Int())
}

// MkdirAll makes a folder and the missing ones above it, and gives those that it makes the attributes.
func MkdirAll(tree Tree, name string, attrs Attrs) error {
	name = filepath.Clean(name)
	if info, err := tree.Stat(name); err == nil && info.IsDir() {
		return nil
	} else if err == nil {
		return fmt.Errorf("%s is not a folder", name)
	} else if !Missing(err) || name == filepath.Dir(name) {
		return err
	}
	if err := MkdirAll(tree, filepath.Dir(name), attrs); err != nil {
		return err
	}
	perm := fs.FileMode(0o777)
	if attrs.Mode.Given() {
		perm = 0o700
	}
	if err := tree.Mkdir(name, perm); err != nil {
		if info, statErr := tree.Stat(name); statErr == nil && info.IsDir() {
			return nil // somebody else was quicker
		}
		return err
	}
	return Set(tree, name, attrs)
}

// Symlink makes a link, atomically in the place of any file or link of that name.
func Symlink(tree Tree, target, name string, attrs Attrs) error {
	temporary := beside(name)
	if err := tree.Symlink(target, temporary); err != nil {
		return fmt.Errorf("cannot make the link %s: %w", name, errors.Unwrap(err))
	}
	err := Set(tree, temporary, attrs)
	if err == nil {
		err = tree.Rename(temporary, name)
	}
	if err != nil {
		_ = tree.Remove(temporary)
	}
	return about(name, err)
}

// Resolve follows a symbolic link to the name at its end, which need not exist. Any other name is returned as it is.
func Resolve(path string) (string, error) {
	for range 40 {
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target // not cleaned: ".." after a linked folder is the kernel's to read
		}
		dir, base := filepath.Split(target)
		path = target
		if dir != "" {
			if dir, err = filepath.EvalSymlinks(dir); err == nil {
				path = filepath.Join(dir, base)
			}
		}
	}
	return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
}

// RemoveAll removes a file, a link, or a folder with all that is in it. It refuses the root folder under any name.
func RemoveAll(path string) error {
	if err := CheckRemovable(path); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Clean(path))
}

// CheckRemovable returns an error for the root folder.
func CheckRemovable(path string) error {
	info, _ := os.Lstat(filepath.Clean(path))
	if root, _ := os.Lstat(filepath.VolumeName(path) + "/"); os.SameFile(info, root) {
		return errors.New("the root folder is never removed or emptied")
	}
	return nil
}
