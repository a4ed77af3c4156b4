// Package store is the master's memory: the fold of the log, its checkpoint, and the one loop that writes the log.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/natronhq/natron/internal/boltfile"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/wire"
)

// Format is the version of the checkpoint's layout.
const Format = 1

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
	db  *bbolt.DB
	log Log
	// mu is held by the writer from a frame's first record to its commit, so readers see only what is committed.
	mu    sync.RWMutex
	state State
	// broken is set if the state holds records that were never committed.
	broken bool
	saved  atomic.Pointer[Position] // of the checkpoint on disk
	full   atomic.Pointer[error]
	// trimming keeps the log's beginning in place for those who read it.
	trimming sync.RWMutex
	queue    queue
	feed     feed
}

// Open reads the checkpoint in a folder, and keeps other processes out of it.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	db, err := boltfile.Open(filepath.Join(dir, "checkpoint.db"), Format)
	if err != nil {
		return nil, withRemedy(err)
	}
	s := &Store{db: db}
	s.queue.init()
	if err := boltfile.Guard(func() error { return db.Update(s.load) }); err != nil {
		return nil, errors.Join(withRemedy(fmt.Errorf("cannot read %s: %w", db.Path(), err)), db.Close())
	}
	s.saved.Store(new(s.state.Position))
	return s, nil
}

func (s *Store) load(tx *bbolt.Tx) error {
	for name, t := range s.state.tables() {
		bucket, err := tx.CreateBucketIfNotExists([]byte(name))
		if err != nil {
			return err
		}
		if err := t.open(name, s.db, bucket); err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
	}
	if position := tx.Bucket(boltfile.Meta).Get(positionKey); position != nil {
		return wire.Decoding.Unmarshal(position, &s.state.Position)
	}
	return nil
}

// Close releases the checkpoint. Lead has returned by then.
func (s *Store) Close() error { return s.db.Close() }

// Replay folds what the log holds beyond the checkpoint.
func (s *Store) Replay(ctx context.Context, log Log) error {
	s.log = log
	first, last, err := log.Bounds(ctx)
	if err != nil {
		return err
	}
	if err := s.checkBounds(first, last); err != nil {
		return err
	}
	for unsaved := 0; ; {
		data, _, end, err := log.Read(ctx, s.state.Log+1, last)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := s.replayFrame(data); err != nil {
			return fmt.Errorf("position %d of the log: %w", end, err)
		}
		s.state.Log = end
		if unsaved += len(data); unsaved > checkpointBytes {
			if err := s.checkpointNow(); err != nil {
				return err
			}
			unsaved = 0
		}
	}
	s.state.Log = last // past the parts of a frame that was cut short
	s.feed.init(s.state.Position)
	return nil
}

func (s *Store) replayFrame(data []byte) error {
	frame, err := record.Decode(data)
	if err != nil {
		return err
	}
	if frame.First != s.state.Seq+1 {
		return fmt.Errorf("its first record is %d, and %d was expected", frame.First, s.state.Seq+1)
	}
	s.state.frame = frame
	for _, r := range frame.Records {
		s.state.fold(r)
	}
	return nil
}

// View runs f on the committed state. It must not be called from inside a Tx, and f keeps no live row.
func (s *Store) View(f func(*State)) error {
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
	var writers []func(*bbolt.Tx) error
	for _, t := range s.state.tables() {
		writers = append(writers, t.freeze())
	}
	position := s.state.Position
	return func() error {
		err := s.db.Update(func(tx *bbolt.Tx) error {
			for _, write := range writers {
				if err := write(tx); err != nil {
					return err
				}
			}
			encoded, err := wire.Encoding.Marshal(position)
			return errors.Join(err, tx.Bucket(boltfile.Meta).Put(positionKey, encoded))
		})
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", s.db.Path(), err)
		}
		if err := s.witness(position.Log); err != nil {
			return err
		}
		s.saved.Store(&position)
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, t := range s.state.tables() {
			t.thaw()
		}
		return nil
	}
}

func (s *Store) checkpointNow() error { return s.freeze()() }
