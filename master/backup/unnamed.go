package backup

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/host/boltfile"
)

// unnamed is a file that has no name until it is kept, so that a process which is killed leaves no copy of the keys.
type unnamed struct{ *os.File }

func newUnnamed(dir string) (unnamed, error) {
	if file, err := openLinkable(dir); err == nil {
		return unnamed{file}, nil
	}
	file, err := os.CreateTemp(dir, ".natron")
	if err != nil {
		return unnamed{}, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return unnamed{}, errors.Join(err, file.Close())
	}
	return unnamed{file}, nil
}

// keep gives the file a name in its folder, which may be in use. To replace a file it needs a second name for a moment, and
// for as long as a copy takes where it cannot be linked. That name is always the same, so the next run removes it.
func (f unnamed) keep(path string) error {
	if err := f.Sync(); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	if err := os.Remove(temporary); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if link(f.File, path) == nil {
		return boltfile.SyncFolder(filepath.Dir(path))
	}
	defer os.Remove(temporary)
	if link(f.File, temporary) != nil {
		if err := f.copyTo(temporary); err != nil {
			return err
		}
	}
	return boltfile.Replace(temporary, path)
}

func (f unnamed) copyTo(path string) error {
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, f.File)
	return errors.Join(err, file.Sync(), file.Close())
}
