package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// frameBytes is the size at which a frame takes no further proposal.
	frameBytes = 512 << 10
	// A checkpoint begins after so many bytes of log, or so long after a commit.
	checkpointBytes = 4 << 20
	checkpointDelay = 2 * time.Second
)

// ErrStopped means that this master has stopped leading. What was proposed may or may not be committed.
var ErrStopped = fmt.Errorf("the master is stopping: %w", wire.ErrRetry)

type queue struct {
	mu        sync.Mutex
	proposals []func(*Tx)
	wake      chan struct{}
	stopped   chan struct{}
	stop      func()
}

func (q *queue) init() {
	q.wake, q.stopped = make(chan struct{}, 1), make(chan struct{})
	q.stop = sync.OnceFunc(func() { close(q.stopped) })
}

func (q *queue) take() []func(*Tx) {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.proposals
	q.proposals = nil
	return taken
}

// Go proposes work for the writer's loop, and does not wait. Proposals run in order.
func (s *Store) Go(propose func(*Tx)) {
	s.queue.mu.Lock()
	s.queue.proposals = append(s.queue.proposals, propose)
	s.queue.mu.Unlock()
	select {
	case s.queue.wake <- struct{}{}:
	default:
	}
}

// Do runs f in the writer's loop, and returns its error once what it appended is committed and has had its effects.
func (s *Store) Do(f func(*Tx) error) error {
	done := make(chan error, 1)
	s.Go(func(tx *Tx) {
		err := tx.Try(func() error { return f(tx) })
		tx.answers = append(tx.answers, func() { done <- err })
	})
	select {
	case err := <-done:
		return err
	case <-s.queue.stopped:
		return ErrStopped
	}
}

// Decide is Do for a function that has a result.
func Decide[T any](s *Store, f func(*Tx) (T, error)) (T, error) {
	var result T
	err := s.Do(func(tx *Tx) (err error) {
		result, err = f(tx)
		return err
	})
	return result, err
}

// At proposes work at a time of the log.
func (s *Store) At(when int64, propose func(*Tx)) *time.Timer {
	if s.clock.simulated != nil {
		return s.clock.simulated.at(when, propose)
	}
	return time.AfterFunc(time.Duration(when-s.Now())*time.Microsecond, func() { s.Go(propose) })
}

// Leader is what runs in the writer's loop.
type Leader struct {
	Observers []Observer
	// Committed, if set, is called between each commit and its effects.
	Committed func(*record.Frame)
	// Timed, if set, is told how long each frame took to become durable.
	Timed func(*record.Frame, time.Duration)
	// Failed is told of a proposal, observer or effect that broke off and has no caller to tell. Without it, that ends
	// Lead.
	Failed func(error)
}

// Lead writes the log until the context ends or a write fails. A frame holds whatever was proposed during the commit
// before it: there is no timer, and one sync.
func (s *Store) Lead(ctx context.Context, leader Leader) error {
	defer s.queue.stop()
	var proposals []func(*Tx)
	var saving chan error
	var due <-chan time.Time
	for unsaved := 0; ; {
		proposals = append(proposals, s.queue.take()...)
		if len(proposals) > 0 && ctx.Err() == nil {
			var size int
			var err error
			if proposals, size, err = s.commit(ctx, leader, proposals); err != nil {
				return errors.Join(err, await(saving))
			}
			unsaved += size
			if unsaved > 0 && due == nil {
				due = time.After(checkpointDelay)
			}
		}
		wake, saveDue := s.queue.wake, due
		if len(proposals) > 0 {
			wake = ready
		}
		if saving != nil {
			saveDue = nil
		} else if unsaved > checkpointBytes {
			wake, saveDue = nil, time.After(0)
		}
		select {
		case <-wake:
		case <-saveDue:
			saving, due, unsaved = make(chan error, 1), nil, 0
			go func(done chan<- error, write func() error) { done <- write() }(saving, s.freeze())
		case err := <-saving:
			saving = nil
			if err != nil {
				return err
			}
		case <-ctx.Done():
			if err := await(saving); err != nil || s.Saved().Log == s.state.Log {
				return err
			}
			return s.checkpointNow()
		}
	}
}

var ready = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func await(saving chan error) error {
	if saving == nil {
		return nil
	}
	return <-saving
}

// commit runs proposals until a frame is full, commits it and runs its effects. It returns the proposals that are left.
func (s *Store) commit(ctx context.Context, leader Leader, proposals []func(*Tx)) (left []func(*Tx), size int, err error) {
	defer panics.Recover(&err)
	tx := &Tx{State: &s.state, failed: leader.Failed}
	left, took, err := s.write(ctx, tx, leader.Observers, proposals)
	if err != nil {
		return nil, 0, err
	}
	size = len(tx.frame.Bytes())
	if size > 0 {
		if leader.Timed != nil {
			leader.Timed(&tx.frame, took)
		}
		if leader.Committed != nil {
			leader.Committed(&tx.frame)
		}
		s.feed.add(tx.frame.Records, size+tx.referred, s.state.Position)
	}
	for _, effect := range append(tx.effects, tx.answers...) {
		tx.run(effect)
	}
	return left, size, tx.fatal
}

// write fills a frame and appends it to the log. It returns the proposals that are left, and how long the append took.
func (s *Store) write(ctx context.Context, tx *Tx, observers []Observer, proposals []func(*Tx)) (left []func(*Tx), took time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = true // until the frame is in the log
	tx.Now = s.frameTime()
	tx.frame.First, tx.frame.Time, s.state.frame = s.state.Seq+1, tx.Now, &tx.frame
	tx.frame.Reserve(min(s.lastFrameBytes+s.lastFrameBytes/4, 2*frameBytes))
	tx.propose(s.recordStep, observers)
	for ; len(proposals) > 0 && len(tx.frame.Bytes())+tx.referred < frameBytes; proposals = proposals[1:] {
		tx.propose(proposals[0], observers)
		proposals[0] = nil
		if tx.fatal != nil {
			return nil, 0, tx.fatal
		}
	}
	if err := s.Failure(); err != nil { // what met the damage has left its part of the frame undone
		return nil, 0, err
	}
	began := time.Now()
	if !tx.Empty() {
		if s.end, err = s.log.Append(context.WithoutCancel(ctx), s.end, tx.frame.Bytes()); err != nil {
			return nil, 0, err
		}
		s.state.Log = s.end
	}
	s.broken, s.state.frame, s.lastFrameBytes = false, nil, len(tx.frame.Bytes())
	return proposals, time.Since(began), nil
}
