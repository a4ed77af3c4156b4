package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// batchBytes is the size at which a transaction of a rewrite takes no further row.
const batchBytes = 4 << 20

// Repair adjusts the rows that are left of a file to the loss of others, or returns why the file is of no use without them.
type Repair func(tx *Tx, lost []Loss) error

// Salvage replaces a damaged file with one that has its intact rows. If it fails or is killed, the file stays as it was.
func Salvage(path string, decode Decoder, repair Repair) error {
	if err := rewrite(path, decode, repair); err != nil {
		return fmt.Errorf("cannot repair %s: %w", path, err)
	}
	return nil
}

// rewrite checks a file, and replaces it if it is of format 1, or damaged and there is a repair.
func rewrite(path string, decode Decoder, repair Repair) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	} else if err != nil {
		return err
	}
	next, err := writeNext(path, decode, repair)
	if next == "" {
		return err
	}
	defer os.Remove(next)
	if err != nil {
		return err
	}
	// Both files are closed by now, as Windows demands.
	if now, err := os.Stat(path); err != nil || !os.SameFile(info, now) || !now.ModTime().Equal(info.ModTime()) {
		return ErrHeld
	}
	return Replace(next, path)
}

// Replace renames a file over another, and returns once that is on disk.
func Replace(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(to))
}

// SyncFolder returns once the names in a folder are on disk.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// writeNext returns the name of the file that it has begun, or "" if the present one needs no replacement.
func writeNext(path string, decode Decoder, repair Repair) (next string, err error) {
	lock, err := openBolt(path, true) // read-only, bbolt reads nothing but the headers
	if err != nil {
		return "", err
	}
	defer lock.Close()
	dir, prefix := filepath.Dir(path), filepath.Base(path)+".rewrite"
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // what a crash has left only takes space
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	in, err := inspect(file, info.Size())
	if err != nil {
		return "", err
	}
	if in.format != 1 && repair == nil {
		if err := in.readRows(nil, nil); err != nil {
			return "", err
		}
		return "", in.damage()
	}
	empty, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return "", err
	}
	if err := empty.Close(); err != nil {
		return empty.Name(), err
	}
	db, err := openChecked(empty.Name())
	if err != nil {
		return empty.Name(), err
	}
	db.format = max(db.format, in.format)
	return empty.Name(), errors.Join(in.copyRows(db, decode, repair), db.Close())
}

func (in *inspection) copyRows(db *DB, decode Decoder, repair Repair) error {
	type row struct {
		table      string
		key, value []byte
	}
	var batch []row
	size := 0
	flush := func(tx *Tx) error {
		for _, r := range batch {
			if err := tx.Table(r.table).Put(r.key, r.value); err != nil {
				return err
			}
		}
		batch, size = nil, 0
		return nil
	}
	db.bolt.NoSync = true
	err := in.readRows(decode, func(table string, key, value []byte) error {
		batch = append(batch, row{table, bytes.Clone(key), bytes.Clone(value)})
		size += len(key) + len(value)
		if size < batchBytes {
			return nil
		}
		return db.Update(flush)
	})
	db.bolt.NoSync = false
	if err != nil {
		return err
	}
	if err := in.damage(); err != nil && (repair == nil || in.stale) {
		return err
	}
	if err := db.Update(flush); err != nil || repair == nil {
		return err
	}
	return db.Update(func(tx *Tx) error { return repair(tx, in.lost) })
}
