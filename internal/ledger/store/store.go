// Package store is the master's memory: the fold of the log, its checkpoint, and the one loop that writes the log.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
)

// CheckpointFile is its name in a master's data folder.
const CheckpointFile = "checkpoint.db"

var positionKey = []byte("position")

// Log is the ordered, durable sequence of frames. See bus.Log.
type Log interface {
	Bounds(ctx context.Context) (first, last uint64, err error)
	Append(ctx context.Context, after uint64, frame []byte) (uint64, error)
	Read(ctx context.Context, from, end uint64) (frame []byte, first, last uint64, err error)
	Trim(ctx context.Context, before uint64) error
}

// Store holds the state. Its methods are safe for concurrent use.
type Store struct {
	dir string
	db  *boltfile.DB
	log Log
	// mu is held by the writer from a frame's first record to its commit, so readers see only what is committed.
	mu    sync.RWMutex
	state State
	// broken is set if the state holds records that were never committed.
	broken bool
	saved  atomic.Pointer[Position] // of the checkpoint on disk
	full   atomic.Pointer[error]
	// end is where the log must end for the next append. It lies beyond the state if a frame there is not whole.
	end uint64
	// lastFrameBytes is the size of the last frame, which the next one is likely to have too.
	lastFrameBytes int
	// unsaved is the bytes that CatchUp has folded since the checkpoint, the first of them at the time behind.
	unsaved int
	behind  time.Time
	// trimming keeps the log's beginning in place for those who read it.
	trimming sync.RWMutex
	queue    queue
	feed     feed
	clock    logClock
	holes    holes
	// salvaged is set if the checkpoint had losses when it was opened.
	salvaged bool
}

// Open reads the checkpoint in a folder, and keeps other processes out of it.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return openFile(dir, filepath.Join(dir, CheckpointFile))
}

func openFile(dir, path string) (*Store, error) {
	db, err := boltfile.Open(path, rowDecoder())
	if err != nil {
		return nil, err
	}
	s, err := from(dir, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func from(dir string, db *boltfile.DB) (*Store, error) {
	s := &Store{dir: dir, db: db}
	s.queue.init()
	err := db.View(s.load)
	if err == nil {
		err = s.state.resolveSteps()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", s.path(), err)
	}
	db.Unmap()
	s.salvaged = s.state.Losses.Len() > 0
	s.saved.Store(new(s.state.Position))
	s.feed.init(s.state.Position)
	return s, nil
}

func (s *Store) path() string { return filepath.Join(s.dir, CheckpointFile) }

// retire makes every present and later use of the store fail with ErrStopped. Nothing folds any longer by then.
func (s *Store) retire() {
	s.queue.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = true
}

// Reopen retires a store, and returns one that begins again at its checkpoint.
func (s *Store) Reopen() (*Store, error) {
	s.retire()
	return from(s.dir, s.db)
}

func (s *Store) load(tx *boltfile.Tx) error {
	s.state.shareItemEvents()
	for name, t := range s.state.tables() {
		if err := t.open(name, s.db, tx); err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
	}
	s.state.indexMinions()
	return readPosition(tx, &s.state.Position)
}

func readPosition(tx *boltfile.Tx, into *Position) error {
	if position := tx.Table(boltfile.Meta).Get(positionKey); position != nil {
		return wire.Decoding.Unmarshal(position, into)
	}
	return nil
}

// Close releases the checkpoint. Lead has returned by then.
func (s *Store) Close() error {
	s.retire()
	return s.db.Close()
}

// View runs f on the committed state. It must not be called from inside a Tx, and f keeps no live row.
func (s *Store) View(f func(*State)) (err error) {
	defer catchUnreadable(&err)
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.broken {
		return ErrStopped
	}
	f(&s.state)
	return nil
}

// freeze takes the state's changes, and returns what writes them with their position in one transaction.
func (s *Store) freeze() func() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var writers []func(*boltfile.Tx) error
	for _, t := range s.state.tables() {
		writers = append(writers, t.freeze())
	}
	position, hasReferences := s.state.Position, s.state.hasReferences
	return func() error {
		err := s.db.Update(func(tx *boltfile.Tx) error {
			if hasReferences {
				tx.RaiseFormat()
			}
			for _, write := range writers {
				if err := write(tx); err != nil {
					return err
				}
			}
			encoded, err := wire.Encoding.Marshal(position)
			return errors.Join(err, tx.Table(boltfile.Meta).Put(positionKey, encoded))
		})
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", s.path(), err)
		}
		if err := s.noteReached(position.Log); err != nil {
			return err
		}
		s.saved.Store(&position)
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, t := range s.state.tables() {
			t.markSaved()
		}
		return nil
	}
}

func (s *Store) checkpointNow() error { return s.freeze()() }
