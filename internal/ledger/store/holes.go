package store

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/wire"
)

// holes holds the damaged stretches of the log that readers have met. No two of them touch.
type holes struct {
	mu  sync.Mutex
	all []wire.LogHole
}

func (h *holes) add(hole wire.LogHole) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.all = slices.DeleteFunc(h.all, func(other wire.LogHole) bool {
		touches := other.From <= hole.Next && hole.From <= other.Next
		if touches {
			hole = wire.LogHole{From: min(hole.From, other.From), Next: max(hole.Next, other.Next)}
		}
		return touches
	})
	h.all = append(h.all, hole)
}

// within reports whether a hole is known among the positions from first to last.
func (h *holes) within(first, last uint64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.all, func(hole wire.LogHole) bool { return hole.From <= last && first < hole.Next })
}

// Holes returns the damaged stretches of the log that readers have met, and that retention has not removed.
func (s *Store) Holes(ctx context.Context) []wire.LogHole {
	s.holes.mu.Lock()
	found := slices.Clone(s.holes.all)
	s.holes.mu.Unlock()
	if len(found) == 0 {
		return nil
	}
	first, _, _ := s.log.Bounds(ctx) // if they are not known, all holes count
	return slices.DeleteFunc(found, func(hole wire.LogHole) bool { return hole.Next <= first })
}

// readIntact is Log.Read for those who can do without a damaged frame, which the fold cannot.
func (s *Store) readIntact(ctx context.Context, from, end uint64) (frame []byte, first, last uint64, err error) {
	for {
		frame, first, last, err = s.log.Read(ctx, from, end)
		var hole *wire.LogHole
		if !errors.As(err, &hole) {
			return frame, first, last, err
		}
		s.holes.add(*hole)
		from = hole.Next
	}
}
