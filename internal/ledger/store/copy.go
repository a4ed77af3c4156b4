package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// Copy is a checkpoint as it was at one moment. Closing it frees its space.
type Copy struct {
	*os.File
	Position Position
	Size     int64
}

// Copy copies the checkpoint that is on disk. Those who read a checkpoint slowly take a copy, because a file that is
// being read cannot grow.
func (s *Store) Copy() (*Copy, error) {
	file, err := os.CreateTemp(s.dir, ".copy")
	if err != nil {
		return nil, err
	}
	c := &Copy{File: file}
	if err = os.Remove(file.Name()); err == nil {
		c.Size, err = s.db.CopyTo(file, func(tx *boltfile.Tx) error { return readPosition(tx, &c.Position) })
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot copy %s: %w", s.path(), err), file.Close())
	}
	return c, nil
}

// Verify reads every row of a checkpoint, and returns its position if all are intact.
func Verify(file io.ReaderAt, size int64) (at Position, err error) {
	decode := rowDecoder()
	err = boltfile.Check(file, size, func(table string, key, value []byte) error {
		if table == boltfile.Meta && string(key) == string(positionKey) {
			return wire.Decoding.Unmarshal(value, &at)
		}
		return decode(table, key, value)
	})
	return at, err
}

// AcceptedIn returns the ids of the minions whose keys a checkpoint has as accepted.
func AcceptedIn(file io.ReaderAt, size int64) (map[string]bool, error) {
	accepted := map[string]bool{}
	return accepted, boltfile.Check(file, size, func(table string, id, value []byte) error {
		if table != keysTable {
			return nil
		}
		var key record.Key
		err := wire.Decoding.Unmarshal(value, &key)
		if key.State == record.Accepted {
			accepted[string(id)] = true
		}
		return err
	})
}

// Adopt returns a store that begins at another master's checkpoint, and closes this one. If it fails, this one stays.
func (s *Store) Adopt(checkpoint io.Reader) (*Store, error) {
	path := filepath.Join(s.dir, CheckpointFile+".new")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(path)
	_, err = io.Copy(file, checkpoint)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	next, err := openFile(s.dir, path)
	if err != nil {
		return nil, err
	}
	if next.state.Log <= s.state.Log {
		err = fmt.Errorf("it stands at position %d, which is no further than this master", next.state.Log)
	} else {
		err = os.Rename(path, s.path())
	}
	if err != nil {
		return nil, errors.Join(err, next.Close())
	}
	_ = s.Close() // its file is gone
	return next, nil
}
