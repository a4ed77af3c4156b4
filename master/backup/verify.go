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
	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// Summary describes a backup that has been read whole.
type Summary struct {
	Manifest
	// Gaps counts the messages of the log that were damaged on the master. Only past events are missing with them.
	Gaps int
	// Accepted are the ids of the minions whose keys it accepts, in order. Only Restore sets them.
	Accepted []string
}

// Verify checks all that a restore relies on: the file's checksum, the keys, each frame of the log and each row of the
// checkpoint. It needs room for the checkpoint in the folder scratch.
func Verify(r io.Reader, scratch string) (Summary, error) {
	b, err := open(r, scratch)
	if err != nil {
		return Summary{}, err
	}
	defer b.close()
	if err = b.unpack(io.Discard); err == nil {
		err = b.verify()
	}
	return b.Summary, err
}

// Save has write make a backup, verifies it, and only then gives it a name, which may be that of an earlier one.
func Save(path string, write func(io.Writer) error) (Summary, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return Summary{}, fmt.Errorf("%s is not a file; name one, or - for standard output", path)
	}
	file, err := newUnnamed(filepath.Dir(path))
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return Summary{}, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Summary{}, err
	}
	summary, err := Verify(file, filepath.Dir(path))
	if err != nil {
		return summary, fmt.Errorf("the backup is not kept: %w", err)
	}
	return summary, file.keep(path)
}

// Stream has write make a backup, and verifies it on its way to w.
func Stream(w io.Writer, scratch string, write func(io.Writer) error) (Summary, error) {
	made, pipe := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(io.MultiWriter(w, pipe))
		written <- err
		pipe.CloseWithError(err)
	}()
	summary, err := Verify(made, scratch)
	_ = made.Close() // it never fails
	if failure := <-written; failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return summary, failure
	} else if err != nil {
		return summary, fmt.Errorf("the backup that was written is of no use: %w", err)
	}
	return summary, nil
}

// reader reads one backup.
type reader struct {
	Summary
	entries *tar.Reader
	// rest is the tar file. Reading it to its end tests the checksum of the whole.
	rest io.Reader
	// files holds what has been unpacked, in dir.
	dir   string
	files map[string]unnamed

	frames bus.Assembler
	// position is that of the next message, and seq that of the next record or 0 if it is not known.
	position, seq uint64
	// broken is the last position that the fold could not get past.
	broken uint64
	// keyChanges are those of the log, and checkpointAt is the position up to which the checkpoint has them.
	keyChanges   []keyChange
	checkpointAt uint64
}

// open reads the manifest.
func open(r io.Reader, dir string) (b *reader, err error) {
	b = &reader{dir: dir, files: map[string]unnamed{}}
	b.rest, err = gzip.NewReader(r)
	if err == nil {
		b.entries = tar.NewReader(b.rest)
		var header *tar.Header
		if header, err = b.entries.Next(); err == nil && header.Name == manifestFile {
			err = json.NewDecoder(io.LimitReader(b.entries, 1<<16)).Decode(&b.Manifest)
		}
	}
	switch {
	case b.Format > Format:
		return nil, fmt.Errorf("it has format %d: %w", b.Format, record.ErrNewer)
	case err != nil || b.Format == 0:
		return nil, errors.Join(errors.New("it is not a file that natron backup wrote"), err)
	}
	b.position = b.First
	return b, nil
}

func (b *reader) close() {
	for _, file := range b.files {
		_ = file.Close() // one that is kept has been synced
	}
}

func (b *reader) create(name string) (unnamed, error) {
	if _, twice := b.files[name]; twice {
		return unnamed{}, fmt.Errorf("it holds %s twice", name)
	}
	file, err := newUnnamed(b.dir)
	if err == nil {
		b.files[name] = file
	}
	return file, err
}

// unpack reads to the end, and writes the log's messages to log.
func (b *reader) unpack(log io.Writer) (err error) {
	for err == nil {
		var header *tar.Header
		switch header, err = b.entries.Next(); {
		case err != nil:
		case strings.HasPrefix(header.Name, logFolder):
			err = b.copyMessages(log)
		case header.Name == store.CheckpointFile || slices.Contains(keyFiles, header.Name):
			var file unnamed
			if file, err = b.create(header.Name); err == nil {
				_, err = io.Copy(file, b.entries)
			}
		default:
			err = fmt.Errorf("it holds the unknown file %q", header.Name)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, b.rest)
	}
	if err == nil && b.position != b.Last+1 {
		err = fmt.Errorf("its log ends at position %d, and should reach %d", b.position-1, b.Last)
	}
	if pathErr := new(fs.PathError); err != nil && !errors.As(err, &pathErr) && !errors.Is(err, record.ErrNewer) {
		return fmt.Errorf("it is damaged or cut short: %w", err)
	}
	return err
}

func (b *reader) copyMessages(w io.Writer) error {
	var messages []byte
	for ; len(messages) <= 2*entryBytes; b.position++ {
		message, err := bus.ReadMessage(b.entries)
		if errors.Is(err, io.EOF) {
			_, err = w.Write(messages)
			return err
		} else if err != nil {
			return err
		}
		if err := b.checkMessage(message); err != nil {
			return err
		}
		messages = bus.AppendMessage(messages, message)
	}
	return errors.New("a file of its log is too large")
}

func (b *reader) checkMessage(message []byte) error {
	data, first := b.frames.Add(b.position, message)
	if first == 0 && !bus.IsLost(message) {
		return nil
	}
	frame, err := record.Decode(data)
	switch {
	case first != 0 && errors.Is(err, record.ErrNewer):
		return err
	case first == 0 || err != nil:
		b.Gaps++
		b.broken, b.seq = b.position, 0
	case b.seq != 0 && frame.First != b.seq:
		return fmt.Errorf("position %d of its log begins with record %d, and %d was expected", first, frame.First, b.seq)
	default:
		b.seq = frame.Next()
		b.noteKeys(frame.Records)
	}
	return nil
}

// verify follows unpack, and refuses what a master could not start from.
func (b *reader) verify() error {
	for _, name := range append(slices.Clone(keyFiles), store.CheckpointFile) {
		if _, there := b.files[name]; !there {
			return fmt.Errorf("it lacks %s", name)
		}
	}
	for _, name := range keyFiles {
		seed, err := io.ReadAll(io.NewSectionReader(b.files[name], 0, 1<<16))
		if err == nil {
			_, err = bus.ParseKey(seed)
		}
		if err != nil {
			return fmt.Errorf("its %s is no key: %w", name, err)
		}
	}
	info, err := b.files[store.CheckpointFile].Stat()
	if err != nil {
		return err
	}
	at, err := store.Verify(b.files[store.CheckpointFile], info.Size())
	if err == nil {
		b.checkpointAt = at.Log
	}
	switch {
	case err != nil:
		return fmt.Errorf("its %s: %w", store.CheckpointFile, err)
	case at.Log+1 < b.First || at.Log > b.Last:
		return fmt.Errorf("its checkpoint stands at position %d, outside its log", at.Log)
	case b.broken > at.Log:
		return fmt.Errorf("position %d of its log is damaged, and its checkpoint stands before that", b.broken)
	case b.seq != 0 && b.seq != b.Seq+1:
		return fmt.Errorf("its log ends with record %d, and should reach %d", b.seq-1, b.Seq)
	}
	return nil
}

// repairable reports whether verify has failed for damage that a master's checkpoint had before the backup was made. Only
// format 1 was written without looking for that. The master repairs it as it would have without the backup.
func (b *reader) repairable(failure error) bool {
	return b.Format == 1 && errors.Is(failure, boltfile.ErrDamaged)
}
