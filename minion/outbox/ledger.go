// Package outbox is what a minion keeps on disk: the events and returns that its master has not acknowledged, and,
// through the same commits, whatever else must outlive a crash.
package outbox

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/host/boltfile"
)

// laterDelay is the longest that a write waits for company.
const laterDelay = 20 * time.Millisecond

// Write is one change to the file.
type Write func(*boltfile.Tx) error

// Ledger makes writes in the order given, many to a commit.
type Ledger struct {
	db           *boltfile.DB
	mu           sync.Mutex
	writes       []Write
	waiters      []func(error)
	closed       bool
	wake, exited chan struct{}
	// due runs while there are writes that no commit has taken.
	due *time.Timer
}

// Open opens or makes the file.
func Open(path string) (*Ledger, error) {
	db, err := boltfile.Open(path, nil)
	if err != nil {
		return nil, err
	}
	l := &Ledger{db: db, wake: make(chan struct{}, 1), exited: make(chan struct{})}
	l.due = time.AfterFunc(laterDelay, l.signal)
	go l.run()
	return l, nil
}

// Failed returns a channel that is closed when the file turns out to be damaged. Every write fails from then on.
func (l *Ledger) Failed() <-chan struct{} { return l.db.Failed() }

// Later makes a write soon, and before any that is given after it. If its commit fails, it is tried with the next.
func (l *Ledger) Later(write Write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.writes = append(l.writes, write); len(l.writes) == 1 {
		l.due.Reset(laterDelay)
	}
}

// Now makes a write at once, and then calls done from the ledger's goroutine. If the commit fails, it is not made.
func (l *Ledger) Now(write Write, done func(error)) {
	var settled bool
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		done(errors.New("the minion is stopping"))
		return
	}
	l.writes = append(l.writes, func(tx *boltfile.Tx) error {
		if settled {
			return nil
		}
		return write(tx)
	})
	l.waiters = append(l.waiters, func(err error) {
		settled = true
		done(err)
	})
	l.mu.Unlock()
	l.signal()
}

// Commit makes a write, and returns once it and all before it are synced.
func (l *Ledger) Commit(write Write) error {
	done := make(chan error, 1)
	l.Now(write, func(err error) { done <- err })
	return <-done
}

// Flush returns once all writes so far are synced.
func (l *Ledger) Flush() error { return l.Commit(func(*boltfile.Tx) error { return nil }) }

// View reads what is committed.
func (l *Ledger) View(read func(*boltfile.Tx) error) error { return l.db.View(read) }

// Close makes the writes that are waiting, and closes the file.
func (l *Ledger) Close() error {
	err := l.Flush()
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.signal()
	<-l.exited
	return errors.Join(err, l.db.Close())
}

func (l *Ledger) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *Ledger) run() {
	defer close(l.exited)
	var writes []Write
	for closed := false; !closed; {
		<-l.wake
		l.mu.Lock()
		waiters := l.waiters
		writes, l.writes, l.waiters, closed = append(writes, l.writes...), nil, nil, l.closed
		l.due.Stop()
		l.mu.Unlock()
		if len(writes) == 0 {
			continue
		}
		err := l.db.Update(func(tx *boltfile.Tx) error {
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
			err = fmt.Errorf("cannot write %s: %w", l.db.Path(), err)
			time.AfterFunc(time.Second, l.signal)
		}
		for _, done := range waiters {
			done(err)
		}
	}
}
