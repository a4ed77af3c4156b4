package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// restored are the files that a restore makes, in the order in which they are put in place.
var restored = slices.Concat(keyFiles, []string{bus.ImportFile, store.CheckpointFile})

// Restore unpacks a backup into a data folder that has no store, or leaves it as it was. The master fills its log at its
// first start. Unless resume is set, it then holds unfinished work and suspends credentials; see record.Restored.
func Restore(r io.Reader, dir string, resume bool) (Summary, error) {
	for _, name := range append(slices.Clone(restored), bus.MemberFile) {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) || bus.HasLog(dir) {
			return Summary{}, fmt.Errorf("%s holds a master's data, which a restore does not replace; stop the master and move the folder away", dir)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Summary{}, err
	}
	b, err := open(r, dir)
	if err == nil {
		defer b.close()
		err = b.stage(resume)
	}
	if err != nil {
		return Summary{}, fmt.Errorf("the backup cannot be restored: %w", err)
	}
	for _, name := range restored {
		if err := b.files[name].keep(filepath.Join(dir, name)); err != nil {
			return Summary{}, err
		}
	}
	return b.Summary, nil
}

// stage makes, verifies and syncs all files, which have no names yet.
func (b *reader) stage(resume bool) error {
	log, err := b.create(bus.ImportFile)
	if err != nil {
		return err
	}
	last, marker := b.Last, []byte(nil)
	if !resume {
		frame := record.Frame{First: b.Seq + 1, Time: b.Time.UnixMicro() - b.ClockOffset}
		if err := frame.Add(&record.Record{Body: &record.Restored{Suspend: true}}); err != nil {
			return err
		}
		last, marker = last+1, bus.AppendMessage(nil, bus.WholeFrame(frame.Bytes()))
	}
	if _, err := log.Write(bus.ImportHeader(b.First, last)); err != nil {
		return err
	}
	if err := b.unpack(log); err != nil {
		return err
	}
	if _, err := log.Write(marker); err != nil {
		return err
	}
	if err := b.verify(); err != nil && !b.repairable(err) {
		return err
	}
	if b.Accepted, err = b.accepted(); err != nil {
		return err
	}
	for _, file := range b.files {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return nil
}
