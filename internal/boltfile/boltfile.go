// Package boltfile opens bbolt files that carry a format version.
package boltfile

import (
	"errors"
	"fmt"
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

// Open opens or makes a file. It refuses, and leaves untouched, one of a later format.
func Open(path string, format int) (*bbolt.DB, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, berrors.ErrTimeout) {
		err = ErrHeld
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		meta, err := tx.CreateBucketIfNotExists(Meta)
		if err != nil {
			return err
		}
		if stored := meta.Get(formatKey); stored != nil && string(stored) != strconv.Itoa(format) {
			return fmt.Errorf("it has format %s and this version reads %d, so a newer version of Natron wrote it; run that version",
				stored, format)
		}
		return meta.Put(formatKey, []byte(strconv.Itoa(format)))
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %s: %w", path, err), db.Close())
	}
	return db, nil
}
