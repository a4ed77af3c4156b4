package connect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/master/intake"
)

const (
	// A commit takes no further message at maxCommitMessages or maxCommitBytes, so that others get their turn at the writer.
	maxCommitMessages = 2000
	maxCommitBytes    = 512 << 10
	// fullPause is how long a source waits before it offers a full store its messages again.
	fullPause = 100 * time.Millisecond
)

var errInboxClosed = errors.New("the source is being opened again")

// inbox is the Inbox of one call of Receive.
type inbox struct {
	*sourceRunner
	// open ends when Receive has returned.
	open      context.Context
	positions map[string]int64
	// failing is set from a call of Failing until one of Connected.
	failing atomic.Bool

	// mu is held from the beginning of a call that commits to its end.
	mu sync.Mutex
	// failure is the first error. Nothing is committed after it, since a later position would skip what has failed.
	failure error
}

func (in *inbox) Positions() map[string]int64 { return maps.Clone(in.positions) }

func (in *inbox) Connected() {
	in.failing.Store(false)
	in.works()
}

func (in *inbox) Failing(cause error) {
	if in.open.Err() == nil {
		in.failing.Store(true)
		in.fail(cause)
	}
}

func (in *inbox) SetLag(messages int64) {
	in.health.update(func(s *Status) { s.Lag = max(messages, 0) })
}

func (in *inbox) Store(ctx context.Context, messages []Message) error {
	return in.inTurn(ctx, func(ctx context.Context) error {
		for len(messages) > 0 {
			count, err := in.storeFirst(ctx, messages)
			if err != nil {
				return err
			}
			messages = messages[count:]
		}
		return nil
	})
}

func (in *inbox) Seek(ctx context.Context, positions []Position) error {
	return in.inTurn(ctx, func(ctx context.Context) error {
		batch := intake.NewSourceBatch(in.caller)
		for _, position := range positions {
			if err := batch.SetOffset(position.Partition, position.Offset); err != nil {
				return err
			}
		}
		return in.commit(ctx, batch)
	})
}

// inTurn runs one call that commits at a time, and none after an error.
func (in *inbox) inTurn(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(in.open, cancel)()
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.failure == nil {
		in.failure = panics.Catch(func() error { return call(ctx) })
	}
	return in.failure
}

// close waits for a call that is under way, so that the positions which are read next are final.
func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.failure = cmp.Or(in.failure, errInboxClosed)
}

// storeFirst commits as many of the first messages as belong into one commit, and returns how many those are.
func (in *inbox) storeFirst(ctx context.Context, messages []Message) (count int, err error) {
	limit := min(len(messages), maxCommitMessages)
	if in.limiter != nil {
		limit = min(limit, in.limiter.Burst())
	}
	batch := intake.NewSourceBatch(in.caller)
	var invalid int64
	for size := 0; count < limit && size < maxCommitBytes; count++ {
		m := &messages[count]
		valid, err := addMessage(batch, in.name, m)
		if err == nil && m.Position != (Position{}) {
			err = batch.SetOffset(m.Position.Partition, m.Position.Offset)
		}
		if err != nil {
			return 0, err
		}
		if !valid {
			invalid++
		}
		size += m.size()
	}
	if in.limiter != nil {
		if err := clock.Sleep(ctx, in.limiter.ReserveN(time.Now(), count).Delay()); err != nil {
			return 0, err
		}
	}
	if err := in.commit(ctx, batch); err != nil {
		return 0, err
	}
	if !in.failing.Load() {
		in.works()
	}
	in.health.update(func(s *Status) {
		s.Events += int64(count)
		s.Refused += invalid
	})
	return count, nil
}

// commit waits for as long as the store is full.
func (in *inbox) commit(ctx context.Context, batch *intake.SourceBatch) error {
	for {
		err := in.master.Intake.SendFromSource(ctx, batch)
		if full := new(intake.FullError); !errors.As(err, &full) {
			return err
		}
		if in.health.get().State != Throttled {
			in.health.fail(Throttled, err)
		}
		if err := clock.Sleep(ctx, fullPause); err != nil {
			return err
		}
	}
}

func (m *Message) size() int {
	size := len(m.Topic) + len(m.Key) + len(m.Payload)
	for _, header := range m.Headers {
		size += len(header.Name) + len(header.Value)
	}
	return size
}
