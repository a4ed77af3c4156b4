package backup

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/store"
)

// restored are the files that a restore makes, in the order in which they are put in place.
var restored = slices.Concat(keyFiles, []string{bus.ImportFile, store.CheckpointFile})

// Restore unpacks a backup into a data folder that has no store, or leaves it as it was. The master fills its log at its
// first start. Unless resume is set, it then holds the work that was unfinished; see record.Restored.
func Restore(r io.Reader, dir string, resume bool) (manifest Manifest, err error) {
	for _, name := range append(restored, bus.MemberFile) {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) || bus.HasLog(dir) {
			return manifest, fmt.Errorf("%s holds a master's data, which a restore does not replace; stop the master and move the folder away", dir)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return manifest, err
	}
	staging, err := os.MkdirTemp(dir, ".restore")
	if err != nil {
		return manifest, err
	}
	defer os.RemoveAll(staging)
	if manifest, err = unpack(r, staging, resume); err == nil {
		err = verify(staging, manifest)
	}
	if err != nil {
		return manifest, fmt.Errorf("the backup cannot be restored: %w", err)
	}
	for _, name := range restored {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(dir, name)); err != nil {
			return manifest, err
		}
	}
	return manifest, nil
}

// Check reads a backup to its end, and returns its manifest if it is whole.
func Check(r io.Reader) (Manifest, error) {
	manifest, _, rest, err := open(r)
	if err == nil {
		_, err = io.Copy(io.Discard, rest)
	}
	return manifest, err
}

// open reads the manifest. Reading rest to its end tests the checksum of the whole.
func open(r io.Reader) (manifest Manifest, files *tar.Reader, rest io.Reader, err error) {
	rest, err = gzip.NewReader(r)
	if err == nil {
		files = tar.NewReader(rest)
		var header *tar.Header
		if header, err = files.Next(); err == nil && header.Name == manifestFile {
			err = json.NewDecoder(io.LimitReader(files, 1<<16)).Decode(&manifest)
		}
	}
	switch {
	case manifest.Format > Format:
		err = fmt.Errorf("it has format %d: %w", manifest.Format, record.ErrNewer)
	case err != nil || manifest.Format == 0:
		err = errors.Join(errors.New("it is not a file that natron backup wrote"), err)
	}
	return manifest, files, rest, err
}

func unpack(r io.Reader, dir string, resume bool) (Manifest, error) {
	manifest, files, rest, err := open(r)
	if err != nil {
		return manifest, err
	}
	log, err := create(dir, bus.ImportFile)
	if err != nil {
		return manifest, err
	}
	defer log.Close()
	last, marker := manifest.Last, []byte(nil)
	if !resume {
		frame := record.Frame{First: manifest.Seq + 1, Time: manifest.Time.UnixMicro()}
		if err := frame.Add(&record.Record{Body: &record.Restored{}}); err != nil {
			return manifest, err
		}
		last, marker = last+1, bus.AppendMessage(nil, bus.WholeFrame(frame.Bytes()))
	}
	_, err = log.Write(bus.ImportHeader(manifest.First, last))
	next := manifest.First
	for err == nil {
		var header *tar.Header
		switch header, err = files.Next(); {
		case err != nil:
		case strings.HasPrefix(header.Name, logFolder):
			next, err = copyMessages(log, files, next)
		case header.Name == store.CheckpointFile || slices.Contains(keyFiles, header.Name):
			err = write(dir, header.Name, files)
		default:
			err = fmt.Errorf("it holds the unknown file %q", header.Name)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, rest)
	}
	if err == nil && next != manifest.Last+1 {
		err = fmt.Errorf("its log ends at position %d, and should reach %d", next-1, manifest.Last)
	}
	if pathErr := new(fs.PathError); err != nil && !errors.As(err, &pathErr) {
		return manifest, fmt.Errorf("it is damaged or cut short: %w", err)
	} else if err == nil {
		_, err = log.Write(marker)
	}
	return manifest, errors.Join(err, log.Sync())
}

// copyMessages returns the position after those that it has copied.
func copyMessages(w io.Writer, r io.Reader, position uint64) (uint64, error) {
	var messages []byte
	for ; len(messages) <= 2*entryBytes; position++ {
		message, err := bus.ReadMessage(r)
		if errors.Is(err, io.EOF) {
			_, err = w.Write(messages)
			return position, err
		} else if err != nil {
			return 0, err
		}
		messages = bus.AppendMessage(messages, message)
	}
	return 0, errors.New("a file of its log is too large")
}

func create(dir, name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func write(dir, name string, content io.Reader) error {
	file, err := create(dir, name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Sync(), file.Close())
}

// verify refuses what a master could not start from.
func verify(dir string, manifest Manifest) error {
	for _, name := range restored {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("it lacks %s", name)
		}
	}
	st, err := store.Open(dir)
	if err != nil {
		return err
	}
	if at := st.Saved().Log; at+1 < manifest.First || at > manifest.Last {
		err = fmt.Errorf("its checkpoint stands at position %d, outside its log", at)
	}
	return errors.Join(err, st.Close())
}
