package store

import (
	"context"
	"errors"
	"io"

	"github.com/natronhq/natron/internal/ledger/record"
)

// The log can only be read forwards, so a Backward reads it in stretches, each before the last. They grow to about
// stretchBytes or to stretchPositions.
const (
	stretchBytes     = 8 << 20
	stretchPositions = 16 << 10
)

// Backward reads the log's frames from the newest to the oldest. Only to resolve references does it take a lock that the writer takes.
type Backward struct {
	store *Store
	end   Position
	// last is the position at which the next stretch ends, and width how many positions it has.
	last, width uint64
	// frames are those of the present stretch that have not been given yet, oldest first.
	frames [][]byte
}

// ReadBackward begins with the frame that holds a committed seq.
func (s *Store) ReadBackward(ctx context.Context, seq uint64) (*Backward, error) {
	end := s.Folded()
	s.trimming.RLock()
	defer s.trimming.RUnlock()
	last, err := s.search(ctx, end.Log, func(f *record.Frame, _ uint64) bool { return f.First > seq })
	return &Backward{store: s, end: end, last: last, width: 1}, err
}

// Events returns the next older frame with only the events whose tag is wanted, and the seq after its last record. It
// passes over frames that are damaged, and returns io.EOF after the oldest that is kept.
func (b *Backward) Events(ctx context.Context, wanted func(tag string) bool) (frame *record.Frame, next uint64, err error) {
	for len(b.frames) == 0 {
		if err := b.readStretch(ctx); err != nil {
			return nil, 0, err
		}
	}
	data := b.frames[len(b.frames)-1]
	b.frames = b.frames[:len(b.frames)-1]
	if frame, next, err = record.DecodeEvents(data, wanted); err == nil {
		b.end.Clock.setOffsets(frame)
		err = b.store.resolveFrame(ctx, frame, nil)
	}
	return frame, next, err
}

// Wall returns what the wall clock showed at a time of the log.
func (b *Backward) Wall(at int64) int64 { return b.end.Clock.Wall(at) }

// readStretch reads the frames that begin in the next stretch. If they are far larger than those after them it keeps
// none, and makes the stretch narrower.
func (b *Backward) readStretch(ctx context.Context) error {
	b.store.trimming.RLock()
	defer b.store.trimming.RUnlock()
	kept, _, err := b.store.log.Bounds(ctx)
	if err != nil {
		return err
	} else if b.last < kept {
		return io.EOF
	}
	from, size := b.last+1-min(b.width, b.last+1-kept), 0
	for position := from; position <= b.last; {
		if size > 4*stretchBytes {
			b.frames, b.width = nil, max(1, min(b.last+1-position, position-from)/4)
			return nil
		}
		data, first, last, err := b.store.readIntact(ctx, position, b.end.Log)
		if errors.Is(err, io.EOF) || err == nil && first > b.last {
			break
		} else if err != nil {
			return err
		}
		b.frames = append(b.frames, data)
		size += len(data)
		position = last + 1
	}
	b.last = from - 1
	b.width = max(1, min(4*b.width, stretchPositions, b.width*stretchBytes/uint64(size+1)))
	return nil
}
