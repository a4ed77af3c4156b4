package boltfile

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/fxamacker/cbor/v2"
)

// The write-ahead log is a series of blocks. Each has a CRC-32 of the rest of it, a version byte, a generation, and the
// changes of one write in CBOR. A block is as large as a page, so that a write that is cut off harms no other.
const (
	walSuffix  = "-wal"
	walVersion = 1
	blockSize  = 4096
	maxBlocks  = 64
	// A block counts only while the row generationKey of Meta has its generation. Each commit stores a new, random one.
	generationKey  = "wal"
	generationSize = 8
	blockHeader    = 4 + 1 + generationSize
)

// ErrUncommitted is wrapped by the error of an OpenWAL that could not write the database, as on a full disk. Nothing is lost.
var ErrUncommitted = errors.New("what it holds cannot be committed")

// HidesWAL reports whether the lost row may be the one without which a write-ahead log cannot be read.
func (l Loss) HidesWAL() bool {
	return l.Table == Meta && (l.Key == nil || string(l.Key) == generationKey)
}

// change puts a row, or deletes it if Value is nil.
type change struct {
	_          struct{} `cbor:",toarray"`
	Table      string
	Key, Value []byte
}

// changeList collects a transaction's changes, until they are too many for a block.
type changeList struct {
	changes []change
	bytes   int
}

// add accepts nil, which is the list of a transaction that keeps none.
func (l *changeList) add(table string, key, value []byte) {
	if l == nil {
		return
	}
	if l.bytes += len(table) + len(key) + len(value); l.bytes < blockSize {
		l.changes = append(l.changes, change{Table: table, Key: bytes.Clone(key), Value: value})
	}
}

// WAL makes a small write durable with one sync, where a commit of bbolt takes two. It keeps the transaction open, and appends
// what changed to a file beside the database. It is the database's only writer, and is not safe for concurrent use.
type WAL struct {
	db   *DB
	file *os.File
	// tx is nil after a commit or a failure.
	tx *Tx
	// logged are the changes that only the log has, by block.
	logged [][]change
	// generation is nil unless the last commit of this process has succeeded. The disk may have either generation then.
	generation []byte
}

// OpenWAL opens or makes the write-ahead log of a database, and commits what a crash has left in it.
func OpenWAL(db *DB) (*WAL, error) {
	file, err := os.OpenFile(db.Path()+walSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &WAL{db: db, file: file}
	if err := errors.Join(SyncFolder(filepath.Dir(db.Path())), w.recover()); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", file.Name(), err), file.Close())
	}
	return w, nil
}

func (w *WAL) recover() error {
	data, err := io.ReadAll(io.LimitReader(w.file, maxBlocks*blockSize))
	if err != nil {
		return err
	}
	err = w.db.View(func(tx *Tx) error { return w.readBlocks(data, tx.Table(Meta).Get([]byte(generationKey))) })
	if err != nil || w.logged == nil {
		return err
	}
	if err = w.Commit(func(*Tx) error { return nil }); err != nil && !errors.Is(err, ErrDamaged) {
		err = fmt.Errorf("%w: %w", ErrUncommitted, err)
	}
	return err
}

// readBlocks takes the blocks up to the first of another generation. The last of them may have been cut off.
func (w *WAL) readBlocks(data, generation []byte) error {
	cutOff := false
	for block := range slices.Chunk(data, blockSize) {
		switch {
		case len(block) < blockSize || binary.BigEndian.Uint32(block) != checksum(0, block[4:]):
			cutOff = true
		case !bytes.Equal(block[5:blockHeader], generation):
			return nil
		case cutOff:
			return errors.New("a block in its middle is damaged; move it away to start without it: the last events and " +
				"returns before the crash are then lost, and the last jobs may start again")
		case block[4] != walVersion:
			return fmt.Errorf("it has format %d, which a newer version of Natron has written; run that version", block[4])
		default:
			var changes []change
			if _, err := cbor.UnmarshalFirst(block[blockHeader:], &changes); err != nil {
				return err
			}
			w.logged = append(w.logged, changes)
		}
	}
	return nil
}

// Commit is DB.Update. It also commits all that Write has logged.
func (w *WAL) Commit(write func(*Tx) error) error {
	return w.use(func(tx *Tx) error {
		if err := write(tx); err != nil {
			return err
		}
		return w.commit()
	})
}

// Write makes durable what write does, unless that returns an error. DB.View may not see it before the next Commit.
func (w *WAL) Write(write func(*Tx) error) error {
	return w.use(func(tx *Tx) error {
		list := &changeList{}
		tx.list = list
		err := write(tx)
		if tx.list = nil; err != nil || w.log(list) {
			return err
		}
		return w.commit()
	})
}

// Uncommitted reports whether a Commit would have anything to do.
func (w *WAL) Uncommitted() bool { return w.tx != nil || w.logged != nil }

// use calls f with a transaction that has all that is logged. After an error, the next one has only that.
func (w *WAL) use(f func(*Tx) error) (err error) {
	var missing []change
	if w.tx == nil {
		if w.tx, err = w.db.begin(); err != nil {
			return err
		}
		missing = slices.Concat(w.logged...)
	}
	err = w.db.guard(func() error {
		for _, c := range missing {
			if err := c.apply(w.tx); err != nil {
				return err
			}
		}
		return f(w.tx)
	})
	if err != nil {
		w.end()
		w.generation = nil
	}
	return err
}

func (c change) apply(tx *Tx) error {
	if c.Value == nil {
		return tx.Table(c.Table).Delete(c.Key)
	}
	return tx.Table(c.Table).Put(c.Key, c.Value)
}

// log syncs a block, and reports whether it could.
func (w *WAL) log(list *changeList) bool {
	switch {
	case list.bytes == 0:
		return true
	case w.generation == nil || len(w.logged) == maxBlocks || list.bytes >= blockSize:
		return false
	}
	encoded, err := cbor.Marshal(list.changes)
	if err != nil || blockHeader+len(encoded) > blockSize {
		return false
	}
	block := make([]byte, blockSize)
	block[4] = walVersion
	copy(block[5:], w.generation)
	copy(block[blockHeader:], encoded)
	binary.BigEndian.PutUint32(block, checksum(0, block[4:]))
	if _, err := w.file.WriteAt(block, int64(len(w.logged))*blockSize); err != nil || w.file.Sync() != nil {
		return false // the database may still have room
	}
	w.logged = append(w.logged, list.changes)
	return true
}

func (w *WAL) commit() error {
	generation := make([]byte, generationSize)
	_, _ = rand.Read(generation) // it never fails
	w.tx.RaiseFormat()           // an earlier release would not read the log
	if err := w.tx.Table(Meta).Put([]byte(generationKey), generation); err != nil {
		return err
	}
	if err := w.db.commit(w.tx); err != nil {
		return err
	}
	w.end()
	w.logged, w.generation = nil, generation
	return nil
}

func (w *WAL) end() {
	if w.tx != nil {
		w.db.end(w.tx)
		w.tx = nil
	}
}

// Close commits what is logged, and leaves a database that needs no log. If that fails, the next OpenWAL commits it.
func (w *WAL) Close() error {
	err := w.use(func(tx *Tx) error {
		tx.format, tx.changed = newFormat, true
		if err := tx.Table(Meta).Delete([]byte(generationKey)); err != nil {
			return err
		}
		return w.db.commit(tx)
	})
	w.end()
	return errors.Join(err, w.file.Close())
}
