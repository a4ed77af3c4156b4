// Package boltfile opens bbolt files that carry a format version.
package boltfile

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

// Meta is the bucket that holds the format version.
var Meta = []byte("meta")

var formatKey = []byte("format")

// ErrHeld is wrapped by the error for a file that another process has open.
var ErrHeld = errors.New("another process holds it; is a second Natron running with the same root_dir?")

// ErrDamaged is wrapped by the error for a file that is cut short or holds something other than was written.
var ErrDamaged = errors.New("the file is damaged")

// Guard calls what first reads a file. bbolt meets damage with a panic or a memory fault, which becomes an error.
func Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if caught := recover(); caught != nil {
			err = fmt.Errorf("%w (%v)", ErrDamaged, caught)
		}
	}()
	return read()
}

// Open opens or makes a file. It refuses, and leaves untouched, one that is of a later format or cut short.
func Open(path string, format int) (db *bbolt.DB, err error) {
	err = Guard(func() (err error) {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
		return err
	})
	if errors.Is(err, berrors.ErrTimeout) {
		err = ErrHeld
	} else if errors.Is(err, berrors.ErrInvalid) || errors.Is(err, berrors.ErrChecksum) {
		err = fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	if err := Guard(func() error { return db.Update(func(tx *bbolt.Tx) error { return stamp(tx, format) }) }); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// stamp gives a file its format, unless it has another or lacks some of its pages.
func stamp(tx *bbolt.Tx, format int) error {
	if info, err := os.Stat(tx.DB().Path()); err == nil && info.Size() < tx.Size() {
		return fmt.Errorf("%w (it has %d of its %d bytes)", ErrDamaged, info.Size(), tx.Size())
	}
	meta, err := tx.CreateBucketIfNotExists(Meta)
	if err != nil {
		return err
	}
	if stored := meta.Get(formatKey); stored != nil && string(stored) != strconv.Itoa(format) {
		return fmt.Errorf("it has format %s and this version reads %d, so a newer version of Natron wrote it; run that version",
			stored, format)
	}
	return meta.Put(formatKey, []byte(strconv.Itoa(format)))
}
