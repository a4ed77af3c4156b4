package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// Attach gives a store its log, before anybody reads from it.
func (s *Store) Attach(log Log) { s.log = log }

// Replay folds all that the log holds beyond the state, and so makes the store ready to lead. See CatchUp.
func (s *Store) Replay(ctx context.Context, notice func(*record.Record)) error {
	first, last, err := s.log.Bounds(ctx)
	if err != nil {
		return err
	}
	if err := s.checkBounds(first, last); err != nil {
		return err
	}
	s.end = last
	return s.CatchUp(ctx, last, notice)
}

// CatchUp folds the frames that another has written, up to a position, and saves a checkpoint when one is due. Notice,
// if set, is told of each record once readers can see it. One goroutine calls CatchUp, and not during Lead.
func (s *Store) CatchUp(ctx context.Context, last uint64, notice func(*record.Record)) error {
	for {
		if s.unsaved > checkpointBytes || s.unsaved > 0 && time.Since(s.behind) > checkpointDelay {
			if err := s.Save(); err != nil {
				return err
			}
		}
		data, _, end, err := s.log.Read(ctx, s.state.Log+1, last)
		if errors.Is(err, io.EOF) {
			return nil
		} else if hole := new(wire.LogHole); errors.As(err, &hole) {
			return fmt.Errorf("%w, and the state cannot do without it; restore %s from a backup", err, s.dir)
		} else if err != nil {
			return err
		}
		frame, err := s.foldFrame(ctx, data, end)
		if err != nil {
			return fmt.Errorf("position %d of the log: %w", end, err)
		}
		if s.unsaved == 0 {
			s.behind = time.Now()
		}
		s.unsaved += len(data)
		s.feed.add(frame.Records, len(data)+record.ReferredBytes(frame.Records...), s.state.Position)
		for i := 0; notice != nil && i < len(frame.Records); i++ {
			notice(frame.Records[i])
		}
	}
}

// Save writes a checkpoint of what CatchUp has folded.
func (s *Store) Save() error {
	if s.unsaved == 0 {
		return nil
	}
	s.unsaved = 0
	return s.checkpointNow()
}

func (s *Store) foldFrame(ctx context.Context, data []byte, end uint64) (*record.Frame, error) {
	frame, err := record.Decode(data)
	if err != nil {
		return nil, err
	}
	if frame.First != s.state.Seq+1 || len(frame.Records) == 0 {
		return nil, fmt.Errorf("its first record is %d, and %d was expected", frame.First, s.state.Seq+1)
	}
	if err := s.resolveFrame(ctx, frame, &s.state.returns); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.frame = frame
	for _, r := range frame.Records {
		if err := s.state.foldChecked(r); err != nil {
			s.broken = true
			return nil, err
		}
	}
	s.state.Log, s.state.frame = end, nil
	return frame, nil
}
