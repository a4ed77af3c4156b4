// Package boltfile keeps tables in a bbolt file, with a format version and checksums. bbolt checks none of its pages, so
// a file is checked whole before bbolt reads it, and each row again when it is used.
package boltfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

// Format is the latest version of the files' layout, and newFormat that of a new file. Format 1 had no checksums. Format 3
// is format 2 with rows that a release which knows only that would misread, or with a WAL: see Tx.RaiseFormat.
const Format, newFormat = 3, 2

// ErrHeld is wrapped by the error for a file that another process has open.
var ErrHeld = errors.New("another process holds it; is a second Natron running with the same root_dir?")

// ErrDamaged is wrapped by the error for a file that is cut short or holds something other than was written.
var ErrDamaged = errors.New("the file is damaged")

// Decoder returns an error for a row that its table cannot hold. That is all that shows damage to a row of format 1.
type Decoder func(table string, key, value []byte) error

// DB is an open file. Once it has met damage, it refuses all further use.
type DB struct {
	bolt *bbolt.DB
	// writing guards format, totals and written.
	writing sync.Mutex
	format  int
	totals  map[string]total
	written bool

	failOnce sync.Once
	failed   chan struct{}
	failure  error
}

// Open opens or makes a file, and migrates one of format 1. It refuses, and leaves untouched, one that is damaged or of a
// later format. Decode may be nil.
func Open(path string, decode Decoder) (*DB, error) {
	if err := rewrite(path, decode, nil); err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	db, err := openChecked(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return db, nil
}

// openChecked opens a file that is new, or whole and has checksums.
func openChecked(path string) (*DB, error) {
	bolt, err := openBolt(path, false)
	if err != nil {
		return nil, err
	}
	db := &DB{bolt: bolt, format: newFormat, failed: make(chan struct{})}
	err = db.View(func(tx *Tx) (err error) {
		if meta := tx.bolt.Bucket([]byte(Meta)); meta != nil {
			db.format, db.totals, err = decodeSummary(meta.Get([]byte(summaryKey)))
		}
		return err
	})
	if err == nil && db.totals == nil {
		db.totals = map[string]total{}
		err = db.Update(func(tx *Tx) error {
			tx.changed = true
			return nil
		})
	}
	if err != nil {
		return nil, errors.Join(err, bolt.Close())
	}
	return db, nil
}

func openBolt(path string, readOnly bool) (*bbolt.DB, error) {
	bolt, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType, ReadOnly: readOnly})
	var errno interface{ Timeout() bool } // which the system's errors have, and bbolt's own do not
	switch {
	case errors.Is(err, berrors.ErrTimeout):
		return nil, ErrHeld
	case err != nil && !errors.As(err, &errno):
		return nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	return bolt, err
}

// Path returns the name under which the file was opened.
func (db *DB) Path() string { return db.bolt.Path() }

// Failed returns a channel that is closed when damage is met.
func (db *DB) Failed() <-chan struct{} { return db.failed }

// Err returns the damage that was met, or nil.
func (db *DB) Err() error {
	select {
	case <-db.failed:
		return db.failure
	default:
		return nil
	}
}

func (db *DB) fail(cause error) error {
	db.failOnce.Do(func() {
		db.failure = fmt.Errorf("cannot use %s: %w", db.Path(), cause)
		close(db.failed)
	})
	return db.failure
}

// guard turns a panic or a memory fault, with which bbolt and Table meet damage, into the file's failure.
func (db *DB) guard(use func() error) (err error) {
	if err := db.Err(); err != nil {
		return err
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if caught := recover(); caught != nil {
			err = db.fail(fmt.Errorf("%w (%v)", ErrDamaged, caught))
		}
	}()
	return use()
}

// View reads what is committed. What it reads is valid until it returns.
func (db *DB) View(read func(*Tx) error) error {
	return db.guard(func() error {
		return db.bolt.View(func(tx *bbolt.Tx) error { return read(&Tx{bolt: tx}) })
	})
}

// Update commits what write does, unless that returns an error.
func (db *DB) Update(write func(*Tx) error) error {
	tx, err := db.begin()
	if err != nil {
		return err
	}
	defer db.end(tx)
	return db.guard(func() error {
		if err := write(tx); err != nil {
			return err
		}
		return db.commit(tx)
	})
}

// begin returns a transaction that writes. No other begins before its end.
func (db *DB) begin() (_ *Tx, err error) {
	db.writing.Lock()
	tx := &Tx{format: db.format, totals: maps.Clone(db.totals)}
	if err = db.Err(); err == nil {
		tx.bolt, err = db.bolt.Begin(true)
	}
	if err != nil {
		db.writing.Unlock()
		return nil, err
	}
	return tx, nil
}

func (db *DB) commit(tx *Tx) error {
	if err := tx.saveSummary(); err != nil {
		return err
	}
	if err := tx.bolt.Commit(); err != nil {
		return err
	}
	db.format, db.totals, db.written = tx.format, tx.totals, true
	return nil
}

// end takes the place of that in bbolt's own Update, which reads the file again after a panic, and keeps its lock if that panics too.
func (db *DB) end(tx *Tx) {
	_ = tx.bolt.Rollback() // it reads nothing, and fails after a commit
	db.writing.Unlock()
}

// Size returns the bytes that are in use. The rest of the file is reused before it grows.
func (db *DB) Size() (size int64, err error) {
	err = db.View(func(tx *Tx) error {
		size = tx.bolt.Size()
		return nil
	})
	return size - int64(db.bolt.Stats().FreeAlloc), err
}

// CopyTo writes the file as it stands to an empty one, checks the copy, and returns its size. Read sees the same rows.
func (db *DB) CopyTo(file *os.File, read func(*Tx) error) (size int64, err error) {
	err = db.View(func(tx *Tx) (err error) {
		if err = read(tx); err == nil {
			size, err = tx.bolt.WriteTo(file)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	if err = Check(file, size, nil); errors.Is(err, ErrDamaged) {
		err = db.fail(err)
	}
	return size, err
}

// Close closes the file. bbolt falls back to the commit before the last if the last one's header is damaged, so an empty
// commit comes first.
func (db *DB) Close() error {
	db.writing.Lock()
	written := db.written
	db.writing.Unlock()
	if written {
		_ = db.Update(func(*Tx) error { return nil }) // every row is safe without it
	}
	return db.bolt.Close()
}
