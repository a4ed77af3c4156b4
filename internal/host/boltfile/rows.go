package boltfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"iter"
	"strconv"

	"go.etcd.io/bbolt"
)

// Meta is the table that holds the format version and the summary. It may be given other rows.
const Meta = "meta"

const (
	// formatKey has the one row without checksums, so that every version can read it.
	formatKey  = "format"
	summaryKey = "summary"
	// A stored value begins with two checksums: of the table and the key, and of those and the value.
	sumBytes = 8
)

// MaxKeySize is the length of the longest key.
const MaxKeySize = bbolt.MaxKeySize

func checksum(sum uint32, data []byte) uint32 { return crc32.Update(sum, crc32.IEEETable, data) }

// tableSum is the checksum of a table's name, with which those of its rows begin.
type tableSum uint32

func sumOf(table string) tableSum { return tableSum(checksum(0, []byte(table+"\x00"))) }

func keySum(table tableSum, key []byte) uint32 { return checksum(uint32(table), key) }

func seal(table tableSum, key, value []byte) []byte {
	sum := keySum(table, key)
	stored := binary.BigEndian.AppendUint32(make([]byte, 0, sumBytes+len(value)), sum)
	return append(binary.BigEndian.AppendUint32(stored, checksum(sum, value)), value...)
}

func keyIntact(table tableSum, key, stored []byte) bool {
	return len(stored) >= sumBytes && binary.BigEndian.Uint32(stored) == keySum(table, key)
}

func intact(table tableSum, key, stored []byte) bool {
	return keyIntact(table, key, stored) && binary.BigEndian.Uint32(stored[4:]) == checksum(binary.BigEndian.Uint32(stored), stored[sumBytes:])
}

// total stands for all rows of a table, so that a row that is missing, or an earlier version of one, is noticed.
type total struct {
	Rows int    `json:"rows"`
	Sum  uint64 `json:"sum"`
}

func (t total) with(stored []byte) total {
	return total{t.Rows + 1, t.Sum + binary.BigEndian.Uint64(stored)}
}

func (t total) without(stored []byte) total {
	return total{t.Rows - 1, t.Sum - binary.BigEndian.Uint64(stored)}
}

// summary is the row that describes the file. Each commit that changes a row writes it.
type summary struct {
	Format int              `json:"format"`
	Tables map[string]total `json:"tables"`
}

func decodeSummary(stored []byte) (format int, totals map[string]total, err error) {
	var s summary
	if !intact(sumOf(Meta), []byte(summaryKey), stored) || json.Unmarshal(stored[sumBytes:], &s) != nil {
		return 0, nil, fmt.Errorf("%w (its list of tables is unreadable)", ErrDamaged)
	}
	return s.Format, s.Tables, nil
}

// Tx is a transaction.
type Tx struct {
	bolt *bbolt.Tx
	// totals is nil in a View.
	totals  map[string]total
	format  int
	changed bool
	// opened holds the tables that were asked for, since a minion's commit asks for a few again and again.
	opened []*Table
	// list is set while a WAL wants to know the changes.
	list *changeList
}

// RaiseFormat gives the file the latest format, so that earlier releases refuse it.
func (tx *Tx) RaiseFormat() { tx.format, tx.changed = Format, true }

func (tx *Tx) saveSummary() error {
	if !tx.changed {
		return nil
	}
	meta, err := tx.bolt.CreateBucketIfNotExists([]byte(Meta))
	if err != nil {
		return err
	}
	text, err := json.Marshal(summary{tx.format, tx.totals})
	if err != nil {
		return err
	}
	if err := meta.Put([]byte(formatKey), []byte(strconv.Itoa(tx.format))); err != nil {
		return err
	}
	return meta.Put([]byte(summaryKey), seal(sumOf(Meta), []byte(summaryKey), text))
}

// Tables returns the names of the tables that have ever had a row.
func (tx *Tx) Tables() (names []string) {
	cursor := tx.bolt.Cursor()
	for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
		names = append(names, string(name))
	}
	return names
}

// Table returns a table, which need not exist yet.
func (tx *Tx) Table(name string) *Table {
	for _, t := range tx.opened {
		if t.name == name {
			return t
		}
	}
	t := &Table{tx: tx, name: name, sum: sumOf(name), bucket: tx.bolt.Bucket([]byte(name))}
	if t.bucket == nil {
		tx.checkAbsent(name)
	} else {
		tx.opened = append(tx.opened, t)
	}
	return t
}

// checkAbsent fails the transaction if a table that cannot be found should have rows.
func (tx *Tx) checkAbsent(name string) {
	totals := tx.totals
	if totals == nil {
		var err error
		if _, totals, err = decodeSummary(tx.bolt.Bucket([]byte(Meta)).Get([]byte(summaryKey))); err != nil {
			panic("in its list of tables")
		}
	}
	if totals[name].Rows > 0 {
		panic("the table " + name + " is missing")
	}
}

// Table is rows in the order of their keys. A method that meets damage does not return: the transaction fails.
type Table struct {
	tx     *Tx
	name   string
	sum    tableSum
	bucket *bbolt.Bucket
	// finder is the cursor of searches that end at once, whose memory is used again.
	finder *bbolt.Cursor
}

func (t *Table) damaged() { panic("in the table " + t.name) }

// checkKey is for a row that a cursor has come to. The key is nil at either end.
func (t *Table) checkKey(key, stored []byte) {
	if key != nil && !keyIntact(t.sum, key, stored) && (t.name != Meta || string(key) != formatKey) {
		t.damaged()
	}
}

func (t *Table) value(key, stored []byte) []byte {
	if !intact(t.sum, key, stored) {
		t.damaged()
	}
	return stored[sumBytes:]
}

// search returns the first row at or after a key. A damaged key misleads the search, so unless it finds the key itself, the
// rows on both sides must be intact and on their side.
func (t *Table) search(key []byte) (found, stored []byte) {
	if t.finder == nil {
		t.finder = t.bucket.Cursor()
	}
	found, stored = t.finder.Seek(key)
	t.checkKey(found, stored)
	if found != nil && bytes.Equal(found, key) {
		return found, stored
	}
	before, beforeStored := t.finder.Prev()
	t.checkKey(before, beforeStored)
	if found != nil && bytes.Compare(found, key) < 0 || before != nil && bytes.Compare(before, key) >= 0 {
		t.damaged()
	}
	return found, stored
}

// seek is search with a cursor that stands at the row.
func (t *Table) seek(key []byte) (cursor *bbolt.Cursor, found, stored []byte) {
	found, stored = t.search(key)
	cursor = t.bucket.Cursor()
	cursor.Seek(key)
	return cursor, found, stored
}

// find returns a row as it is stored, or nil.
func (t *Table) find(key []byte) []byte {
	if t.bucket == nil {
		return nil
	}
	if found, stored := t.search(key); bytes.Equal(found, key) {
		return stored
	}
	return nil
}

// Get returns a row's value, or nil.
func (t *Table) Get(key []byte) []byte {
	if stored := t.find(key); stored != nil {
		return t.value(key, stored)
	}
	return nil
}

// Put stores a row.
func (t *Table) Put(key, value []byte) (err error) {
	if t.bucket == nil {
		if t.bucket, err = t.tx.bolt.CreateBucketIfNotExists([]byte(t.name)); err != nil {
			return err
		}
	}
	t.bucket.FillPercent = 0.9 // most keys rise with time
	stored := seal(t.sum, key, value)
	total := t.tx.totals[t.name].with(stored)
	if old := t.bucket.Get(key); old != nil {
		t.checkKey(key, old)
		total = total.without(old)
	}
	if err := t.bucket.Put(key, stored); err != nil {
		return err
	}
	t.tx.totals[t.name], t.tx.changed = total, true
	t.tx.list.add(t.name, key, stored[sumBytes:])
	return nil
}

// Delete removes a row, if there is one.
func (t *Table) Delete(key []byte) error {
	old := t.find(key)
	if old == nil {
		return nil
	}
	t.tx.totals[t.name], t.tx.changed = t.tx.totals[t.name].without(old), true
	t.tx.list.add(t.name, key, nil)
	return t.finder.Delete()
}

// DeletePrefix removes the rows whose keys have a prefix.
func (t *Table) DeletePrefix(prefix []byte) error {
	return t.DeleteWhile(prefix, func(key []byte) bool { return bytes.HasPrefix(key, prefix) })
}

// DeleteWhile removes the rows from a key on, for as long as a condition holds.
func (t *Table) DeleteWhile(from []byte, holds func(key []byte) bool) error {
	if t.tx.totals[t.name].Rows == 0 {
		return nil
	}
	var keys [][]byte
	for key := range t.From(from) {
		if !holds(key) {
			break
		}
		keys = append(keys, key)
	}
	for _, key := range keys {
		if err := t.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// From yields the rows at and after a key in rising order, or all for nil. The loop does not change the table.
func (t *Table) From(first []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if t.bucket == nil {
			return
		}
		cursor, key, stored := t.seek(first)
		for key != nil && yield(key, t.value(key, stored)) {
			last := key
			if key, stored = cursor.Next(); key != nil && bytes.Compare(key, last) <= 0 {
				t.damaged()
			}
		}
	}
}

// Before yields the rows before a key in falling order. It is for View: bbolt's cursor cannot go back over a page that a
// transaction has emptied.
func (t *Table) Before(limit []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if t.bucket == nil {
			return
		}
		cursor, _, _ := t.seek(limit)
		for key, stored := cursor.Prev(); key != nil; key, stored = cursor.Prev() {
			if bytes.Compare(key, limit) >= 0 {
				t.damaged()
			}
			limit = key
			if !yield(key, t.value(key, stored)) {
				return
			}
		}
	}
}
