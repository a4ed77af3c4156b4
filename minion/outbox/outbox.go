package outbox

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
)

// Master is the number that a minion has given to one of its masters or clusters, from 0 up.
type Master int

// Any stands for no master in particular.
const Any Master = -1

// entries is the table of master 0. That of any other, and of Any, has a dot and the number after this name.
const entries = "outbox"

// batchBytes is the size at which a batch takes no further item.
const batchBytes = 256 << 10

// Outbox delivers items in order, each to one master and at least once under one number, by which the master drops
// repeats.
//
// What any master may have waits in a shared queue. It moves to one master's queue for good, and the disk has that,
// before it is sent.
//
// Every process numbers its items in a new random epoch. A minion that was restored, cloned or reinstalled therefore
// never reuses a number, and an item may be sent while it is still on its way to the disk.
type Outbox struct {
	db *DB

	mu sync.Mutex
	// last is the number of the newest item. aside, of another epoch, is that of the last one to overtake another.
	last, aside wire.Number
	lastKey     uint64
	shared      *lane
	lanes       map[Master]*lane
	// ready are the masters that take shared items, in the order in which they came to.
	ready []Master
}

// lane is what waits for one master.
type lane struct {
	queue
	// flight is the batch that is being sent. It is no longer in head.
	flight []entry
	// unsynced is set while the disk may still have some of flight in the shared queue.
	unsynced bool
	wake     chan struct{}
}

func (l *lane) idle() bool { return l.flight == nil && l.empty() }

// New returns the outbox in a database.
func New(db *DB) (*Outbox, error) {
	o := &Outbox{db: db, lanes: map[Master]*lane{}}
	o.shared = o.lane(Any)
	o.Renew()
	return o, db.View(func(tx *boltfile.Tx) error {
		for _, name := range tx.Tables() {
			suffix, isQueue := strings.CutPrefix(name, entries)
			if !isQueue {
				continue
			}
			for key := range tx.Table(name).Before(keyOf(math.MaxUint64)) {
				number, _ := strconv.Atoi(strings.TrimPrefix(suffix, ".")) // none is 0
				l := o.lane(Master(number))
				l.last = binary.BigEndian.Uint64(key)
				o.lastKey = max(o.lastKey, l.last)
				break
			}
		}
		return nil
	})
}

func (o *Outbox) lane(master Master) *lane {
	if o.lanes[master] == nil {
		table := entries
		if master != 0 {
			table = entries + "." + strconv.Itoa(int(master))
		}
		o.lanes[master] = &lane{queue: queue{table: table}, wake: make(chan struct{}, 1)}
	}
	return o.lanes[master]
}

func (o *Outbox) wakeAll() {
	for _, l := range o.lanes {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// Add queues a return or grains for a master, and has that written in one commit with also, which may be nil.
// DB.Flush waits for the commit.
func (o *Outbox) Add(to Master, item wire.Item, also Write) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.store(o.lane(to), entry{Item: item}, also)
}

// Share is Add for an item that exactly one master is to get: the preferred one if it is ready, or else any that is.
func (o *Outbox) Share(prefer Master, item wire.Item, also Write) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := entry{Item: item}
	if prefer != Any {
		e.Prefer = &prefer
	}
	// What can leave at once is never written as shared, and so need not wait for the disk.
	if to := o.route(e); to != Any && o.shared.empty() && o.lane(to).idle() {
		return o.store(o.lane(to), e, also)
	}
	return o.store(o.shared, e, also)
}

func (o *Outbox) store(l *lane, e entry, also Write) error {
	e.Number = after(o.last)
	data, err := wire.Encoding.Marshal(&e)
	if err != nil {
		return err
	}
	o.last, o.lastKey = e.Number, o.lastKey+1
	e.key, e.size = o.lastKey, len(data)
	o.db.Later(func(tx *boltfile.Tx) error {
		if err := l.put(tx, e.key, data); err != nil || also == nil {
			return err
		}
		return also(tx)
	})
	l.push(e)
	o.wakeAll()
	return nil
}

func after(n wire.Number) wire.Number { return wire.Number{Epoch: n.Epoch, Counter: n.Counter + 1} }

// route returns the master that a shared entry would go to now, or Any if none is ready.
func (o *Outbox) route(e entry) Master {
	switch {
	case len(o.ready) == 0:
		return Any
	case e.Prefer != nil && slices.Contains(o.ready, *e.Prefer):
		return *e.Prefer
	}
	return o.ready[0]
}

// SetReady says whether a master is to be given shared items.
func (o *Outbox) SetReady(master Master, ready bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !ready {
		o.ready = slices.DeleteFunc(o.ready, func(other Master) bool { return other == master })
	} else if !slices.Contains(o.ready, master) {
		o.ready = append(o.ready, master)
	}
	o.wakeAll()
}

// Renew numbers further items in a new epoch. A machine that was restored together with its memory has lost its
// connection, and would otherwise use again the numbers that came after its snapshot.
func (o *Outbox) Renew() {
	var epochs [16]byte
	_, _ = rand.Read(epochs[:]) // it never fails, and unlike math/rand it is not restored with the memory
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = wire.Number{Epoch: binary.BigEndian.Uint64(epochs[:])}
	o.aside = wire.Number{Epoch: binary.BigEndian.Uint64(epochs[8:])}
}

// Busy reports whether a master that is ready has not yet got all that it could.
func (o *Outbox) Busy() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.ready, func(master Master) bool { return !o.lane(master).idle() || !o.shared.empty() })
}

// Deliver hands a master's batches to send until that fails or the context ends. A batch for which send returns nil is
// removed. One call at a time may be under way for each master.
func (o *Outbox) Deliver(ctx context.Context, to Master, send func(wire.Batch) error) error {
	o.mu.Lock()
	l := o.lane(to)
	o.mu.Unlock()
	for {
		starved, err := o.board(to, l)
		var retry <-chan time.Time
		switch {
		case err != nil:
			return err
		case starved != nil && o.db.Checkpoint() != nil, starved == nil && l.unsynced && o.db.Flush() != nil:
			retry = time.After(time.Second) // the disk may get room again, and whoever adds an item reports that it has none
		case starved != nil:
			if err := o.refill(starved); err != nil {
				return err
			}
			continue
		case l.flight != nil:
			l.unsynced = false
			batch := wire.Batch{First: l.flight[0].Number, Items: make([]wire.Item, len(l.flight))}
			for i, e := range l.flight {
				batch.Items[i] = e.Item
			}
			if err := send(batch); err != nil {
				return err
			}
			o.land(l)
			continue
		}
		select {
		case <-l.wake:
		case <-retry:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// board makes a master's next batch, unless it has one. If there can be none until a queue is refilled, it returns that.
func (o *Outbox) board(to Master, l *lane) (starved *lane, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if l.flight != nil {
		return nil, nil
	}
	for size := 0; size < batchBytes; {
		from, overtakes := o.nextFrom(to, l)
		if from == nil || from.starved() {
			starved = from
			break
		}
		number := from.head[0].Number
		if overtakes {
			// Its own number would make the master drop the shared entry, should that come to it after all. Only a
			// return or grains can overtake, and those do no harm if they come twice.
			number = after(o.aside)
		}
		if l.flight != nil && number != after(l.flight[len(l.flight)-1].Number) {
			break
		}
		if overtakes {
			o.aside = number
		}
		e := from.pop()
		e.Number, size = number, size+e.size
		l.flight, l.unsynced = append(l.flight, e), l.unsynced || from == o.shared
	}
	if l.flight == nil {
		return starved, nil
	} else if l.unsynced {
		err = o.claim(l)
	}
	return nil, err
}

// nextFrom returns the queue that has a master's next entry or must be refilled to tell, or nil. While no master is
// ready nothing overtakes a shared entry, so a lone master gets a job's events before its return.
func (o *Outbox) nextFrom(to Master, l *lane) (from *lane, overtakes bool) {
	switch {
	case l.starved():
		return l, false
	case o.shared.starved():
		return o.shared, false
	case len(o.shared.head) > 0 && (len(l.head) == 0 || o.shared.head[0].key < l.head[0].key):
		switch o.route(o.shared.head[0]) {
		case to:
			return o.shared, false
		case Any:
			return nil, false
		}
		overtakes = true
	}
	if len(l.head) == 0 {
		return nil, false
	}
	return l, overtakes
}

// claim moves a batch to its master's table.
func (o *Outbox) claim(l *lane) (err error) {
	batch, encoded := l.flight, make([][]byte, len(l.flight))
	for i := range batch {
		if encoded[i], err = wire.Encoding.Marshal(&batch[i]); err != nil {
			return err
		}
	}
	o.db.Later(func(tx *boltfile.Tx) error {
		err := o.shared.delete(tx, batch)
		for i := 0; i < len(batch) && err == nil; i++ {
			err = l.put(tx, batch[i].key, encoded[i])
		}
		return err
	})
	o.wakeAll() // the next shared entry may be another master's
	return nil
}

// land removes the batch that a master has taken.
func (o *Outbox) land(l *lane) {
	o.mu.Lock()
	defer o.mu.Unlock()
	batch := l.flight
	l.flight = nil
	o.db.Later(func(tx *boltfile.Tx) error { return l.delete(tx, batch) })
}

func (o *Outbox) refill(l *lane) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.db.View(l.refill)
}
