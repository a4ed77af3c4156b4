package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
)

// Live is a table that is wholly in memory and saved at each checkpoint. Only the fold changes it.
type Live[T any] struct {
	name string
	rows map[string]*T
	// dirty has the keys that changed since the last checkpoint, and says whether that has a row for them.
	dirty map[string]bool
	// last is the latest row of a table whose rows are sharers.
	last *T
	deleteCount
}

// sharingRow is a row that is never changed, and that is mostly like the other rows of its table. What it has in
// common with the row before it is held once.
type sharingRow[T any] interface{ Share(like *T) }

func (t *Live[T]) hold(key string, row *T) {
	if s, ok := any(row).(sharingRow[T]); ok {
		if t.last != nil {
			s.Share(t.last)
		}
		t.last = row
	}
	t.rows[key] = row
}

// Get returns a row, or nil.
func (t *Live[T]) Get(key string) *T { return t.rows[key] }

// Len returns the number of rows.
func (t *Live[T]) Len() int { return len(t.rows) }

// All yields the rows in no order.
func (t *Live[T]) All() iter.Seq2[string, *T] { return maps.All(t.rows) }

// Keys returns the keys in order.
func (t *Live[T]) Keys() []string { return slices.Sorted(maps.Keys(t.rows)) }

// put stores a row. It is also called after a row was changed in place.
func (t *Live[T]) put(key string, row *T) {
	if _, changed := t.dirty[key]; !changed {
		t.dirty[key] = t.rows[key] != nil
	}
	t.hold(key, row)
}

func (t *Live[T]) delete(key string) {
	if t.rows[key] != nil {
		delete(t.rows, key)
		if saved, changed := t.dirty[key]; changed && !saved {
			delete(t.dirty, key) // most jobs begin and end between two checkpoints
		} else {
			t.dirty[key] = true
		}
		t.deleteCount++
	}
}

// set puts a row if it is to be kept, and else deletes it.
func (t *Live[T]) set(key string, row *T, keep bool) {
	if keep {
		t.put(key, row)
	} else {
		t.delete(key)
	}
}

func (t *Live[T]) open(name string, _ *boltfile.DB, tx *boltfile.Tx) error {
	t.name, t.rows, t.dirty = name, map[string]*T{}, map[string]bool{}
	for key, data := range tx.Table(name).From(nil) {
		row := new(T)
		if err := wire.Decoding.Unmarshal(data, row); err != nil {
			return err
		}
		t.hold(string(key), row)
	}
	return nil
}

func (*Live[T]) check(data []byte) error { return wire.Decoding.Unmarshal(data, new(T)) }

// freeze encodes the changed rows now, since the fold goes on changing them.
func (t *Live[T]) freeze() func(*boltfile.Tx) error {
	encoded := make(map[string][]byte, len(t.dirty))
	var failure error
	for key := range t.dirty {
		encoded[key] = nil
		if t.rows[key] != nil && failure == nil {
			encoded[key], failure = wire.Encoding.Marshal(t.rows[key])
		}
	}
	t.dirty = map[string]bool{}
	return func(tx *boltfile.Tx) error {
		return save(tx, t.name, encoded, func(data []byte) ([]byte, error) { return data, failure })
	}
}

func (*Live[T]) markSaved() {}

// Archive is a table on disk, with its latest changes in memory until a checkpoint. Its rows are never changed in
// place. Only the fold puts rows into it.
type Archive[T any] struct {
	name          string
	db            *boltfile.DB
	dirty, saving map[string]*T // a nil row is deleted
	deleteCount
}

// Get returns a row, or nil.
func (t *Archive[T]) Get(key string) *T {
	row, ok := t.dirty[key]
	if !ok {
		row, ok = t.saving[key]
	}
	if !ok {
		var err error
		t.view(func(table *boltfile.Table) { row, err = t.decode(table.Get([]byte(key))) })
		if err != nil {
			panic(unreadable{err})
		}
	}
	return row
}

// Scan yields the rows whose keys have a prefix, in rising or falling order.
func (t *Archive[T]) Scan(prefix string, falling bool) iter.Seq2[string, *T] {
	return t.ScanAfter(prefix, "", falling)
}

// ScanAfter is Scan from behind a key that has the prefix, or from the beginning for "". The loop's body may read and
// change the table; rows that it changes may be yielded as they were.
func (t *Archive[T]) ScanAfter(prefix, after string, falling bool) iter.Seq2[string, *T] {
	precedes := func(a, b string) bool { return a != b && (a < b) != falling }
	return func(yield func(string, *T) bool) {
		recent := map[string]*T{}
		for _, rows := range []map[string]*T{t.saving, t.dirty} {
			for key, row := range rows {
				if strings.HasPrefix(key, prefix) && (after == "" || precedes(after, key)) {
					recent[key] = row
				}
			}
		}
		keys := slices.Sorted(maps.Keys(recent))
		if falling {
			slices.Reverse(keys)
		}
		// yieldRecent yields the changed rows that precede a stored key, or all that are left for "".
		yieldRecent := func(until string) bool {
			for ; len(keys) > 0 && (until == "" || precedes(keys[0], until)); keys = keys[1:] {
				if row := recent[keys[0]]; row != nil && !yield(keys[0], row) {
					return false
				}
			}
			return true
		}
		for rows := t.stored(prefix, after, falling); len(rows) > 0; rows = t.stored(prefix, rows[len(rows)-1].key, falling) {
			for _, row := range rows {
				if _, replaced := recent[row.key]; !yieldRecent(row.key) || !replaced && !yield(row.key, t.mustDecode(row.data)) {
					return
				}
			}
		}
		yieldRecent("")
	}
}

type storedRow struct {
	key  string
	data []byte
}

// stored returns the next few rows on disk. They are copied out, because a read inside another read would deadlock with
// a checkpoint that grows the file.
func (t *Archive[T]) stored(prefix, after string, falling bool) (rows []storedRow) {
	const chunkBytes = 32 << 10
	t.view(func(table *boltfile.Table) {
		scan := table.From([]byte(cmp.Or(after, prefix)))
		if falling {
			scan = table.Before([]byte(cmp.Or(after, prefix+"\xff")))
		}
		size := 0
		for key, data := range scan {
			if !bytes.HasPrefix(key, []byte(prefix)) || size >= chunkBytes {
				break
			}
			if string(key) != after {
				rows = append(rows, storedRow{string(key), bytes.Clone(data)})
				size += len(key) + len(data)
			}
		}
	})
	return rows
}

func (t *Archive[T]) put(key string, row *T) { t.dirty[key] = row }

func (t *Archive[T]) delete(key string) {
	if row, changed := t.dirty[key]; row != nil || !changed {
		t.dirty[key] = nil
		t.deleteCount++
	}
}

func (t *Archive[T]) view(f func(*boltfile.Table)) {
	err := t.db.View(func(tx *boltfile.Tx) error {
		f(tx.Table(t.name))
		return nil
	})
	// Otherwise View fails only once the store is closed, when nobody is left to answer.
	if errors.Is(err, boltfile.ErrDamaged) {
		panic(unreadable{err})
	}
}

func (t *Archive[T]) decode(data []byte) (*T, error) {
	if data == nil {
		return nil, nil
	}
	row := new(T)
	if err := wire.Decoding.Unmarshal(data, row); err != nil {
		return nil, fmt.Errorf("a row of the table %s in %s cannot be decoded: %w", t.name, CheckpointFile, err)
	}
	return row, nil
}

func (t *Archive[T]) mustDecode(data []byte) *T {
	row, err := t.decode(data)
	if err != nil {
		panic(unreadable{err})
	}
	return row
}

func (*Archive[T]) check(data []byte) error { return wire.Decoding.Unmarshal(data, new(T)) }

func (t *Archive[T]) open(name string, db *boltfile.DB, _ *boltfile.Tx) error {
	t.name, t.db, t.dirty = name, db, map[string]*T{}
	return nil
}

func (t *Archive[T]) freeze() func(*boltfile.Tx) error {
	rows := t.dirty
	t.saving, t.dirty = rows, make(map[string]*T, len(rows))
	return func(tx *boltfile.Tx) error {
		return save(tx, t.name, rows, func(row *T) ([]byte, error) {
			if row == nil {
				return nil, nil
			}
			return wire.Encoding.Marshal(row)
		})
	}
}

func (t *Archive[T]) markSaved() { t.saving = nil }

// table is what a checkpoint needs of a Live or an Archive.
type table interface {
	open(name string, db *boltfile.DB, tx *boltfile.Tx) error
	// check returns an error unless data is a row of the table.
	check(data []byte) error
	// freeze takes the changes since it was last called, and returns what writes them.
	freeze() func(*boltfile.Tx) error
	// markSaved is called once they are written.
	markSaved()
	deletions() int
}

// deleteCount counts the rows that this process has deleted from a table.
type deleteCount int

func (t deleteCount) deletions() int { return int(t) }

// save writes rows in the order of their keys, which bbolt needs to be fast. A row that encodes as nil is deleted.
func save[Row any](tx *boltfile.Tx, name string, rows map[string]Row, encode func(Row) ([]byte, error)) error {
	if len(rows) == 0 {
		return nil
	}
	stored := tx.Table(name)
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		data, err := encode(rows[key])
		switch {
		case err != nil:
		case data == nil:
			err = stored.Delete([]byte(key))
		default:
			err = stored.Put([]byte(key), data)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
	}
	return nil
}
