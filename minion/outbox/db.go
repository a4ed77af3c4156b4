// Package outbox is what a minion keeps on disk: the events and returns that its master has not acknowledged, and,
// through the same commits, whatever else must outlive a crash.
package outbox

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/host/boltfile"
)

// laterDelay is the longest that a write waits to share a commit. After so long without one, the write-ahead log is emptied.
const laterDelay = 20 * time.Millisecond

// Write is one change to the file.
type Write func(*boltfile.Tx) error

// DB makes writes in the order given, many to a commit.
type DB struct {
	file         *boltfile.DB
	wal          *boltfile.WAL
	mu           sync.Mutex
	writes       []Write
	waiters      []func(error)
	closed       bool
	wake, exited chan struct{}
	// due runs while there are writes that no commit has taken, or that only the write-ahead log has.
	due *time.Timer
	// checkpoints counts the calls of Checkpoint that are under way.
	checkpoints atomic.Int32
}

// Open opens or makes the file.
func Open(path string) (*DB, error) {
	file, err := boltfile.Open(path, nil)
	if err != nil {
		return nil, err
	}
	wal, err := boltfile.OpenWAL(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	d := &DB{file: file, wal: wal, wake: make(chan struct{}, 1), exited: make(chan struct{})}
	d.due = time.AfterFunc(laterDelay, d.signal)
	go d.run()
	return d, nil
}

// Failed returns a channel that is closed when the file turns out to be damaged. Every write fails from then on.
func (d *DB) Failed() <-chan struct{} { return d.file.Failed() }

// Later makes a write soon, and before any that is given after it. If its commit fails, it is tried with the next.
func (d *DB) Later(write Write) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.writes = append(d.writes, write)
	if len(d.writes) == 1 {
		d.due.Reset(laterDelay)
	}
}

// Now makes a write at once, and then calls done from the database's goroutine. If the commit fails, it is not made.
func (d *DB) Now(write Write, done func(error)) {
	var settled bool
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		done(errors.New("the minion is stopping"))
		return
	}
	d.writes = append(d.writes, func(tx *boltfile.Tx) error {
		if settled {
			return nil
		}
		return write(tx)
	})
	d.waiters = append(d.waiters, func(err error) {
		settled = true
		done(err)
	})
	d.mu.Unlock()
	d.signal()
}

// Commit makes a write, and returns once it and all before it are synced.
func (d *DB) Commit(write Write) error {
	done := make(chan error, 1)
	d.Now(write, func(err error) { done <- err })
	return <-done
}

// Flush returns once all writes so far are synced.
func (d *DB) Flush() error { return d.Commit(func(*boltfile.Tx) error { return nil }) }

// Checkpoint is Flush, after which View sees all writes so far.
func (d *DB) Checkpoint() error {
	d.checkpoints.Add(1)
	defer d.checkpoints.Add(-1)
	return d.Flush()
}

// View reads what was written before the file was opened or before a Checkpoint, and perhaps more.
func (d *DB) View(read func(*boltfile.Tx) error) error { return d.file.View(read) }

// Close makes the writes that are waiting, and closes the file.
func (d *DB) Close() error {
	err := d.Flush()
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.signal()
	<-d.exited
	return errors.Join(err, d.wal.Close(), d.file.Close())
}

func (d *DB) signal() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *DB) run() {
	defer close(d.exited)
	var writes []Write
	for closed := false; !closed; {
		<-d.wake
		d.mu.Lock()
		waiters := d.waiters
		writes, d.writes, d.waiters, closed = append(writes, d.writes...), nil, nil, d.closed
		d.due.Stop()
		d.mu.Unlock()
		if len(writes) == 0 && !d.wal.Uncommitted() {
			continue
		}
		update := d.wal.Write
		if len(waiters) == 0 || d.checkpoints.Load() > 0 {
			update = d.wal.Commit
		}
		err := update(func(tx *boltfile.Tx) error {
			for _, write := range writes {
				if err := write(tx); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			writes = nil
		} else {
			err = fmt.Errorf("cannot write %s: %w", d.file.Path(), err)
			d.due.Reset(time.Second)
		}
		if err == nil && d.wal.Uncommitted() {
			d.due.Reset(laterDelay)
		}
		for _, done := range waiters {
			done(err)
		}
	}
}
