package store

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/natronhq/natron/internal/wire"
)

// Live is a table that is wholly in memory and saved at each checkpoint. Only the fold changes it.
type Live[T any] struct {
	name  string
	rows  map[string]*T
	dirty map[string]bool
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
func (t *Live[T]) put(key string, row *T) { t.rows[key], t.dirty[key] = row, true }

func (t *Live[T]) delete(key string) {
	delete(t.rows, key)
	t.dirty[key] = true
}

func (t *Live[T]) open(name string, _ *bbolt.DB, bucket *bbolt.Bucket) error {
	t.name, t.rows, t.dirty = name, map[string]*T{}, map[string]bool{}
	return bucket.ForEach(func(key, data []byte) error {
		row := new(T)
		t.rows[string(key)] = row
		return wire.Decoding.Unmarshal(data, row)
	})
}

// freeze encodes the changed rows now, since the fold goes on changing them.
func (t *Live[T]) freeze() func(*bbolt.Tx) error {
	encoded := make(map[string][]byte, len(t.dirty))
	var failure error
	for key := range t.dirty {
		if encoded[key] = nil; t.rows[key] != nil && failure == nil {
			encoded[key], failure = wire.Encoding.Marshal(t.rows[key])
		}
	}
	t.dirty = map[string]bool{}
	return func(tx *bbolt.Tx) error {
		return save(tx, t.name, encoded, func(data []byte) ([]byte, error) { return data, failure })
	}
}

func (*Live[T]) thaw() {}

// Archive is a table on disk, with its latest changes in memory until a checkpoint. Its rows are never changed in
// place. Only the fold puts rows into it.
type Archive[T any] struct {
	name          string
	db            *bbolt.DB
	dirty, saving map[string]*T // a nil row is deleted
}

// Get returns a row, or nil.
func (t *Archive[T]) Get(key string) *T {
	row, ok := t.dirty[key]
	if !ok {
		row, ok = t.saving[key]
	}
	if !ok {
		t.view(func(bucket *bbolt.Bucket) { row = t.decode(bucket.Get([]byte(key))) })
	}
	return row
}

// Scan yields the rows whose keys have a prefix, in rising or falling order.
func (t *Archive[T]) Scan(prefix string, falling bool) iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		recent := map[string]*T{}
		maps.Copy(recent, t.saving)
		maps.Copy(recent, t.dirty)
		maps.DeleteFunc(recent, func(key string, _ *T) bool { return !strings.HasPrefix(key, prefix) })
		keys := slices.Sorted(maps.Keys(recent))
		t.view(func(bucket *bbolt.Bucket) {
			cursor := bucket.Cursor()
			key, data := cursor.Seek([]byte(prefix))
			advance := cursor.Next
			if falling {
				slices.Reverse(keys)
				cursor.Seek([]byte(prefix + "\xff"))
				key, data = cursor.Prev()
				advance = cursor.Prev
			}
			for {
				stored := key != nil && bytes.HasPrefix(key, []byte(prefix))
				if len(keys) > 0 && (!stored || (keys[0] < string(key)) != falling) {
					if row := recent[keys[0]]; row != nil && !yield(keys[0], row) {
						return
					}
					keys = keys[1:]
					continue
				}
				if _, replaced := recent[string(key)]; !stored || !replaced && !yield(string(key), t.decode(data)) {
					return
				}
				key, data = advance()
			}
		})
	}
}

func (t *Archive[T]) put(key string, row *T) { t.dirty[key] = row }

func (t *Archive[T]) delete(key string) { t.dirty[key] = nil }

func (t *Archive[T]) view(f func(*bbolt.Bucket)) {
	// View fails only once the store is closed, when nobody is left to answer.
	_ = t.db.View(func(tx *bbolt.Tx) error {
		f(tx.Bucket([]byte(t.name)))
		return nil
	})
}

func (t *Archive[T]) decode(data []byte) *T {
	if data == nil {
		return nil
	}
	row := new(T)
	if err := wire.Decoding.Unmarshal(data, row); err != nil {
		panic(fmt.Sprintf("the table %s of %s is damaged: %v", t.name, t.db.Path(), err))
	}
	return row
}

func (t *Archive[T]) open(name string, db *bbolt.DB, _ *bbolt.Bucket) error {
	t.name, t.db, t.dirty = name, db, map[string]*T{}
	return nil
}

func (t *Archive[T]) freeze() func(*bbolt.Tx) error {
	rows := t.dirty
	t.saving, t.dirty = rows, map[string]*T{}
	return func(tx *bbolt.Tx) error {
		return save(tx, t.name, rows, func(row *T) ([]byte, error) {
			if row == nil {
				return nil, nil
			}
			return wire.Encoding.Marshal(row)
		})
	}
}

func (t *Archive[T]) thaw() { t.saving = nil }

// table is what a checkpoint needs of a Live or an Archive.
type table interface {
	open(name string, db *bbolt.DB, bucket *bbolt.Bucket) error
	// freeze takes the changes since it was last called, and returns what writes them.
	freeze() func(*bbolt.Tx) error
	// thaw is called once they are written.
	thaw()
}

// save writes rows in the order of their keys, which bbolt needs to be fast. A row that encodes as nil is deleted.
func save[Row any](tx *bbolt.Tx, name string, rows map[string]Row, encode func(Row) ([]byte, error)) error {
	bucket := tx.Bucket([]byte(name))
	bucket.FillPercent = 0.9 // most keys rise with time
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		data, err := encode(rows[key])
		switch {
		case err != nil:
		case data == nil:
			err = bucket.Delete([]byte(key))
		default:
			err = bucket.Put([]byte(key), data)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
	}
	return nil
}
