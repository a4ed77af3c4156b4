package outbox

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/natronhq/natron/internal/wire"
)

var entries = []byte("outbox")

const (
	// batchBytes is the size at which a batch takes no further item.
	batchBytes = 256 << 10
	// memoryBytes is how much is kept in memory as well as on disk.
	memoryBytes = 1 << 20
)

type entry struct {
	Number wire.Number `cbor:"1,keyasint"`
	Item   wire.Item   `cbor:"2,keyasint"`
	key    uint64
	size   int
}

// Outbox delivers items in order, each at least once under one number, by which the master drops repeats.
//
// Every process numbers its items in a new random epoch. A minion that was restored, cloned or reinstalled therefore
// never reuses a number, and an item may be sent while it is still on its way to the disk.
type Outbox struct {
	ledger *Ledger
	wake   chan struct{}

	mu      sync.Mutex
	last    wire.Number
	lastKey uint64
	// head is the oldest items. If behind is set, there are more on the disk alone.
	head      []entry
	headBytes int
	behind    bool
}

// New returns the outbox in a ledger.
func New(ledger *Ledger) (*Outbox, error) {
	o := &Outbox{ledger: ledger, wake: make(chan struct{}, 1)}
	o.Renew()
	return o, ledger.View(func(tx *bbolt.Tx) error {
		if key, _ := tx.Bucket(entries).Cursor().Last(); key != nil {
			o.lastKey, o.behind = binary.BigEndian.Uint64(key), true
		}
		return nil
	})
}

func keyOf(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// Add queues an item, and has it written in one commit with also, which may be nil. Ledger.Flush waits for that.
func (o *Outbox) Add(item wire.Item, also Write) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := entry{Number: wire.Number{Epoch: o.last.Epoch, Counter: o.last.Counter + 1}, Item: item, key: o.lastKey + 1}
	data, err := wire.Encoding.Marshal(&e)
	if err != nil {
		return err
	}
	o.last, o.lastKey, e.size = e.Number, e.key, len(data)
	key := keyOf(e.key)
	o.ledger.Later(func(tx *bbolt.Tx) error {
		if err := tx.Bucket(entries).Put(key, data); err != nil || also == nil {
			return err
		}
		return also(tx)
	})
	if o.behind = o.behind || o.headBytes > memoryBytes; !o.behind {
		o.head, o.headBytes = append(o.head, e), o.headBytes+e.size
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return nil
}

// Renew numbers further items in a new epoch. A machine that was restored together with its memory has lost its
// connection, and would otherwise use again the numbers that came after its snapshot.
func (o *Outbox) Renew() {
	var epoch [8]byte
	_, _ = rand.Read(epoch[:]) // it never fails, and unlike math/rand it is not restored with the memory
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = wire.Number{Epoch: binary.BigEndian.Uint64(epoch[:])}
}

// Deliver hands batches to send until that fails or the context ends. A batch for which send returns nil is removed.
func (o *Outbox) Deliver(ctx context.Context, send func(wire.Batch) error) error {
	for {
		batch, behind := o.next()
		var err error
		switch {
		case len(batch) > 0:
			message := wire.Batch{First: batch[0].Number, Items: make([]wire.Item, len(batch))}
			for i, e := range batch {
				message.Items[i] = e.Item
			}
			if err = send(message); err == nil {
				o.remove(batch)
			}
		case behind:
			err = o.refill()
		default:
			select {
			case <-o.wake:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		if err != nil {
			return err
		}
	}
}

// Empty reports whether everything has been delivered.
func (o *Outbox) Empty() bool {
	batch, behind := o.next()
	return len(batch) == 0 && !behind
}

func (o *Outbox) next() (batch []entry, behind bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	count := 0
	for size := 0; count < len(o.head) && size < batchBytes && o.head[count].Number.Epoch == o.head[0].Number.Epoch; count++ {
		size += o.head[count].size
	}
	return o.head[:count], o.behind
}

func (o *Outbox) remove(batch []entry) {
	first, last := batch[0].key, batch[len(batch)-1].key
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range batch {
		o.headBytes -= e.size
	}
	clear(batch)
	o.head = o.head[len(batch):]
	o.ledger.Later(func(tx *bbolt.Tx) (err error) {
		for key := first; key <= last && err == nil; key++ {
			err = tx.Bucket(entries).Delete(keyOf(key))
		}
		return err
	})
}

// refill reads the oldest items from the disk, when none is left in memory.
func (o *Outbox) refill() error {
	if err := o.ledger.Flush(); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ledger.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(entries).Cursor()
		for key, data := cursor.First(); key != nil && o.headBytes <= memoryBytes; key, data = cursor.Next() {
			e := entry{key: binary.BigEndian.Uint64(key), size: len(data)}
			if err := wire.Decoding.Unmarshal(data, &e); err != nil {
				return err
			}
			o.head, o.headBytes, o.behind = append(o.head, e), o.headBytes+e.size, e.key < o.lastKey
		}
		return nil
	})
}
