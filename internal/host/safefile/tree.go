package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/natronhq/natron/internal/host/platform"
)

// Walk visits what is below a folder, in order and parents first. It follows no link. Names have slashes on every
// system. The function may return fs.SkipDir to leave out what is below an entry.
func Walk(tree Tree, dir string, visit func(name string, info fs.FileInfo) error) error {
	f, err := tree.OpenFile(dir, os.O_RDONLY|platform.Directory, 0)
	if err != nil {
		return err
	}
	names, err := f.Readdirnames(0)
	f.Close()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		name = filepath.ToSlash(filepath.Join(dir, name))
		info, err := tree.Lstat(name)
		if Missing(err) {
			continue // removed meanwhile
		}
		if err == nil {
			err = visit(name, info)
		}
		if err == nil && info.IsDir() {
			err = Walk(tree, name, visit)
		}
		if err != nil && !errors.Is(err, fs.SkipDir) {
			return err
		}
	}
	return nil
}

// Within opens a folder as a tree that nothing leads out of, for the time of a call.
func Within(dir string, use func(*os.Root) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root)
}

// CopyFile copies a file's content atomically.
func CopyFile(from Tree, source string, to Tree, name string, attrs Attrs) error {
	f, err := from.OpenFile(source, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() && source != os.DevNull {
		return fmt.Errorf("%s is not a regular file", source)
	}
	return Copy(to, name, f, attrs)
}

// CopyTree copies what is in a folder into another, which it makes. Links are copied as links.
func CopyTree(source, dest string, attrs func(original fs.FileInfo) Attrs) error {
	if err := CheckApart(source, dest); err != nil {
		return err
	}
	type folder struct {
		name  string
		attrs Attrs
	}
	var made []folder // they get their modes last, since one may forbid writing
	private := Attrs{Mode: Bits(0o700)}
	top, err := os.Stat(source)
	if err != nil {
		return err
	}
	if _, err := os.Stat(dest); Missing(err) {
		made = append(made, folder{".", attrs(top)})
	}
	if err := errors.Join(MkdirAll(Host, filepath.Dir(filepath.Clean(dest)), Attrs{}), MkdirAll(Host, dest, private)); err != nil {
		return err
	}
	return Within(source, func(from *os.Root) error {
		return Within(dest, func(to *os.Root) error {
			err := Walk(from, ".", func(name string, info fs.FileInfo) error {
				switch info.Mode().Type() {
				case fs.ModeDir:
					if _, err := to.Stat(name); Missing(err) {
						made = append(made, folder{name, attrs(info)})
					}
					return MkdirAll(to, name, private)
				case fs.ModeSymlink:
					target, err := from.Readlink(name)
					if err != nil {
						return err
					}
					return Symlink(to, target, name, attrs(info))
				}
				return CopyFile(from, name, to, name, attrs(info))
			})
			for _, f := range slices.Backward(made) {
				err = errors.Join(err, Set(to, f.name, f.attrs))
			}
			return err
		})
	})
}

// CheckApart returns an error if two paths are the same, or one lies in the other.
func CheckApart(a, b string) error {
	realA, realB := canonical(a), canonical(b)
	if Below(realA, realB) || Below(realB, realA) {
		return fmt.Errorf("%s and %s are the same, or one is inside the other", a, b)
	}
	return nil
}

// Below reports whether a clean path is a folder or lies in it.
func Below(path, dir string) bool {
	const separator = string(filepath.Separator)
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

func canonical(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(canonical(filepath.Dir(path)), filepath.Base(path))
}

// Move renames a file, link or folder. Between file systems it copies with modes and owners, and then removes.
func Move(source, dest string) error {
	err := os.Rename(source, dest)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if target, notLink := os.Readlink(source); notLink == nil {
		err = Symlink(Host, target, dest, Of(info))
	} else if info.IsDir() {
		err = Swap(dest, func(temporary string) error { return CopyTree(source, temporary, Of) })
	} else {
		err = CopyFile(Host, source, Host, dest, Of(info))
	}
	if err != nil {
		return err
	}
	return RemoveAll(source)
}

// Swap has something made under a temporary name, and then puts it in the place of whatever has the path. What was there
// is removed only once its successor is in place.
func Swap(path string, make func(temporary string) error) error {
	if err := CheckRemovable(path); err != nil {
		return err
	}
	fresh, stale := beside(path), beside(path)
	if err := make(fresh); err != nil {
		return errors.Join(err, os.RemoveAll(fresh))
	}
	if err := os.Rename(path, stale); err != nil && !Missing(err) {
		return fmt.Errorf("%w; what was to replace it is in %s", err, fresh)
	}
	if err := os.Rename(fresh, path); err != nil {
		return err
	}
	return os.RemoveAll(stale)
}
