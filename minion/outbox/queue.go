package outbox

import (
	"encoding/binary"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
)

// memoryBytes is how much of a queue is kept in memory as well as on disk.
const memoryBytes = 1 << 20

type entry struct {
	Number wire.Number `cbor:"1,keyasint"`
	Item   wire.Item   `cbor:"2,keyasint"`
	// Prefer is the master that is to get an item for any, if it is there.
	Prefer *Master `cbor:"3,keyasint,omitempty"`
	// key orders the entries of all queues.
	key  uint64
	size int
}

func keyOf(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// queue is the entries of one table.
type queue struct {
	table string
	// head is the oldest entries. Those after the key loaded, up to the key last, are on the disk alone.
	head         []entry
	headBytes    int
	loaded, last uint64
}

func (q *queue) behind() bool { return q.loaded < q.last }

func (q *queue) empty() bool { return len(q.head) == 0 && !q.behind() }

// starved reports whether the next entry is on the disk alone.
func (q *queue) starved() bool { return len(q.head) == 0 && q.behind() }

func (q *queue) push(e entry) {
	if !q.behind() && q.headBytes <= memoryBytes {
		q.load(e)
	}
	q.last = e.key
}

func (q *queue) load(e entry) {
	q.head, q.headBytes, q.loaded = append(q.head, e), q.headBytes+e.size, e.key
}

func (q *queue) pop() entry {
	e := q.head[0]
	q.head[0] = entry{}
	q.head, q.headBytes = q.head[1:], q.headBytes-e.size
	return e
}

func (q *queue) put(tx *boltfile.Tx, key uint64, data []byte) error {
	return tx.Table(q.table).Put(keyOf(key), data)
}

func (q *queue) delete(tx *boltfile.Tx, batch []entry) (err error) {
	table := tx.Table(q.table)
	for i := 0; i < len(batch) && err == nil; i++ {
		err = table.Delete(keyOf(batch[i].key))
	}
	return err
}

// refill reads the next entries from the disk.
func (q *queue) refill(tx *boltfile.Tx) error {
	for key, data := range tx.Table(q.table).From(keyOf(q.loaded + 1)) {
		if q.headBytes > memoryBytes {
			break
		}
		e := entry{key: binary.BigEndian.Uint64(key), size: len(data)}
		if err := wire.Decoding.Unmarshal(data, &e); err != nil {
			return err
		}
		q.load(e)
	}
	return nil
}
