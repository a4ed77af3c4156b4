package store

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/natronhq/natron/bus"
)

// holes holds the damaged stretches of the log that readers have met. No two of them touch.
type holes struct {
	mu  sync.Mutex
	all []bus.Hole
}

func (h *holes) add(hole bus.Hole) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.all = slices.DeleteFunc(h.all, func(other bus.Hole) bool {
		touches := other.From <= hole.Next && hole.From <= other.Next
		if touches {
			hole = bus.Hole{From: min(hole.From, other.From), Next: max(hole.Next, other.Next)}
		}
		return touches
	})
	h.all = append(h.all, hole)
}

// within reports whether a hole is known among the positions from first to last.
func (h *holes) within(first, last uint64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.all, func(hole bus.Hole) bool { return hole.From <= last && first < hole.Next })
}

// Holes returns the damaged stretches of the log that readers have met, and that retention has not removed.
func (s *Store) Holes(ctx context.Context) []bus.Hole {
	s.holes.mu.Lock()
	found := slices.Clone(s.holes.all)
	s.holes.mu.Unlock()
	if len(found) == 0 {
		return nil
	}
	first, _, _ := s.log.Bounds(ctx) // if they are not known, all holes count
	return slices.DeleteFunc(found, func(hole bus.Hole) bool { return hole.Next <= first })
}

// readIntact is Log.Read for those who can do without a damaged frame, which the fold cannot.
func (s *Store) readIntact(ctx context.Context, from, end uint64) (frame []byte, first, last uint64, err error) {
	for {
		frame, first, last, err = s.log.Read(ctx, from, end)
		var hole *bus.Hole
		if !errors.As(err, &hole) {
			return frame, first, last, err
		}
		s.holes.add(*hole)
		from = hole.Next
	}
}
