// Package backup writes and restores backups. A backup is a gzipped tar file that holds, in this order, a manifest, the
// master's two keys, the stream messages of a stretch of the log, and a checkpoint that lies within that stretch.
package backup

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/version"
)

const (
	// Format is the version of a backup's layout. Format 2 has a checkpoint of format 2, and may have lost messages.
	Format       = 2
	manifestFile = "backup.json"
	logFolder    = "log/"
	// entryBytes is the size at which a file of the log takes no further message.
	entryBytes = 4 << 20
)

var keyFiles = []string{bus.AuthorityFile, bus.CommandFile}

// Manifest describes a backup.
type Manifest struct {
	Format int    `json:"format"`
	Natron string `json:"natron"`
	// Seq and Time are those of its last record.
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	// ClockOffset is how many microseconds Time, which is by the wall clock, is ahead of the log's time.
	ClockOffset int64 `json:"clock_offset,omitempty"`
	// First and Last are the positions of the log that it holds. It holds none if Last is below First.
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Write backs up the master of a data folder. With no log, the backup is the last checkpoint alone.
func Write(ctx context.Context, w io.Writer, dir string, st *store.Store, log *bus.Log) error {
	checkpoint, err := st.Copy()
	if err != nil {
		return err
	}
	defer checkpoint.Close()
	first, end := checkpoint.Position.Log+1, checkpoint.Position
	if log != nil {
		kept, _, err := log.Bounds(ctx)
		if err != nil {
			return unreadable(err)
		}
		first, end = min(first, kept), st.Folded()
	}
	manifest := Manifest{
		Format: Format, Natron: version.Natron(), Seq: end.Seq, First: first, Last: end.Log,
		Time: time.UnixMicro(end.Clock.Wall(end.Time)).UTC(), ClockOffset: end.Clock.Offset(),
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	archive := archive{Writer: tar.NewWriter(zipped), time: manifest.Time}
	archive.add(manifestFile, append(text, '\n'))
	for _, name := range keyFiles {
		seed, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		archive.add(name, seed)
	}
	// The log comes before the checkpoint, since retention may be about to trim it.
	var messages []byte
	var hole bus.Hole
	for position, from := first, first; position <= end.Log && archive.err == nil; position++ {
		message := bus.LostMessage()
		if position >= hole.Next {
			var met *bus.Hole
			switch intact, err := log.Message(ctx, position); {
			case err == nil:
				message = intact
			case errors.As(err, &met) && met.Next <= checkpoint.Position.Log+1: // the state does not depend on it
				hole = *met
			default:
				return unreadable(err)
			}
		}
		messages = bus.AppendMessage(messages, message)
		if len(messages) >= entryBytes || position == end.Log {
			archive.add(fmt.Sprintf("%s%020d", logFolder, from), messages)
			messages, from = messages[:0], position+1
		}
	}
	archive.copy(store.CheckpointFile, checkpoint.Size, checkpoint)
	if archive.err != nil {
		return archive.err
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return zipped.Close()
}

// unreadable does not wrap, or else the bus would take the error for one that waiting fixes.
func unreadable(err error) error {
	return errors.New("the log was trimmed, damaged or out of reach during the backup; try again, or use --state-only: " + err.Error())
}

// archive is a tar file that keeps its first error.
type archive struct {
	*tar.Writer
	time time.Time
	err  error
}

func (a *archive) add(name string, content []byte) {
	a.copy(name, int64(len(content)), bytes.NewReader(content))
}

func (a *archive) copy(name string, size int64, content io.Reader) {
	if a.err == nil {
		a.err = a.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: size, ModTime: a.time})
	}
	if a.err == nil {
		_, a.err = io.Copy(a, content)
	}
}
