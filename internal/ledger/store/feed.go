package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"

	"github.com/natronhq/natron/internal/ledger/record"
)

// feedBytes is how much of the log's end is kept decoded. A reader that is further behind reads the log, so a stalled
// one costs nothing.
const feedBytes = 2 << 20

// readBytes is the size at which one read takes no further frame.
const readBytes = 256 << 10

// feed holds the latest committed frames.
type feed struct {
	mu      sync.Mutex
	frames  []recent
	bytes   int
	end     Position
	changed chan struct{} // closed at the next commit
	// hints maps the seq that begins a frame to its position, where a reader stopped.
	hints map[uint64]uint64
}

type recent struct {
	records []*record.Record
	bytes   int
}

func (f *feed) init(end Position) {
	f.end, f.changed, f.hints = end, make(chan struct{}), map[uint64]uint64{}
}

func (f *feed) add(records []*record.Record, bytes int, end Position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.frames = append(f.frames, recent{records, bytes})
	for f.bytes += bytes; f.bytes > feedBytes; {
		f.dropOldest()
	}
	close(f.changed)
	f.end, f.changed = end, make(chan struct{})
}

func (f *feed) dropOldest() {
	f.bytes -= f.frames[0].bytes
	f.frames[0], f.frames = recent{}, f.frames[1:]
}

// drop forgets the frames before a seq, so that what is gone from the log is gone for every reader.
func (f *feed) drop(before uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.frames) > 0 && f.frames[0].records[0].Seq < before {
		f.dropOldest()
	}
}

// since returns the first frames that hold the records after a seq, or nil if those are not in memory.
func (f *feed) since(after uint64) (frames []recent, end Position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := sort.Search(len(f.frames), func(i int) bool { return f.frames[i].records[0].Seq > after+1 }); i > 0 {
		for size := 0; i <= len(f.frames) && size < readBytes; i++ {
			if frame := f.frames[i-1]; frame.records[len(frame.records)-1].Seq > after {
				frames = append(frames, frame)
				size += frame.bytes
			}
		}
	}
	return frames, f.end
}

// Folded returns the position of the last committed frame. It does not wait for a commit.
func (s *Store) Folded() Position {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	return s.feed.end
}

// Latest returns the seq of the last committed record.
func (s *Store) Latest() uint64 { return s.Folded().Seq }

// Gap is the error for records that retention has removed, or that damage has taken.
type Gap struct {
	// After is the seq that was asked for, and First the next that is kept or to come.
	After, First uint64
	Damaged      bool
}

func (g *Gap) Error() string {
	if g.Damaged {
		return fmt.Sprintf("the records from %d to %d are damaged in the log", g.After+1, g.First-1)
	}
	return fmt.Sprintf("the records from %d to %d are past retention and gone", g.After+1, g.First-1)
}

// Reach waits until the record with a seq is committed and folded.
func (s *Store) Reach(ctx context.Context, seq uint64) error {
	for {
		s.feed.mu.Lock()
		reached, changed := s.feed.end.Seq >= seq, s.feed.changed
		s.feed.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-changed:
		case <-s.queue.stopped:
			return ErrStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Read waits until there are records after a seq, and returns some of them in order with no gap.
func (s *Store) Read(ctx context.Context, after uint64) ([]*record.Record, error) {
	records, _, err := s.Skim(ctx, after, nil)
	return records, err
}

// Skim is Read for a reader that wants few of the records: of those that would have to be decoded, it leaves out what keep
// refuses. It also returns the seq up to which it has read.
func (s *Store) Skim(ctx context.Context, after uint64, keep func(record.Encoded) bool) (records []*record.Record, last uint64, err error) {
	if end := s.Latest(); after > end {
		return nil, 0, fmt.Errorf("the log ends at %d, before %d; was the master restored from a backup?", end, after)
	}
	if err := s.Reach(ctx, after+1); err != nil {
		return nil, 0, err
	}
	frames, end := s.feed.since(after)
	for _, frame := range frames {
		records = append(records, frame.records...)
		last = records[len(records)-1].Seq
	}
	if frames == nil {
		frame, next, err := s.readFrame(ctx, after, end, keep)
		if err == nil {
			err = s.resolveFrame(ctx, frame, nil)
		}
		if err != nil {
			return nil, 0, err
		}
		records, last = frame.Records, next-1
	}
	return records[sort.Search(len(records), func(i int) bool { return records[i].Seq > after }):], last, nil
}

// readFrame skims the frame that holds the record after a seq, or returns a Gap. Its references are not resolved.
func (s *Store) readFrame(ctx context.Context, after uint64, end Position, keep func(record.Encoded) bool) (frame *record.Frame, next uint64, err error) {
	s.trimming.RLock()
	defer s.trimming.RUnlock()
	s.feed.mu.Lock()
	position := s.feed.hints[after+1]
	delete(s.feed.hints, after+1)
	s.feed.mu.Unlock()
	var data []byte
	var last uint64
	if position != 0 {
		data, _, last, err = s.log.Read(ctx, position, end.Log)
	}
	if position == 0 || err != nil { // retention may have passed the hint
		if position, err = s.search(ctx, end.Log, func(f *record.Frame, _ uint64) bool { return f.First > after+1 }); err != nil {
			return nil, 0, err
		}
		data, _, last, err = s.readIntact(ctx, position, end.Log)
	}
	if err == nil {
		frame, next, err = record.Skim(data, keep)
	}
	if err == nil && next <= after+1 { // the frame that follows this one is damaged
		position = last + 1
		if data, _, last, err = s.readIntact(ctx, position, end.Log); err == nil {
			frame, next, err = record.Skim(data, keep)
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, 0, &Gap{After: after, First: end.Seq + 1, Damaged: s.holes.within(position, end.Log)}
	case err != nil:
		return nil, 0, err
	case frame.First > after+1:
		return nil, 0, &Gap{After: after, First: frame.First, Damaged: s.holes.within(position, last)}
	}
	s.Folded().Clock.setOffsets(frame)
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	if len(s.feed.hints) > 1024 {
		clear(s.feed.hints)
	}
	s.feed.hints[next] = last + 1
	return frame, next, nil
}

// Seek returns the seq after which the records from a time on begin, or those that are kept if that is later. The time
// is by the wall clock or, if it is negative, so long ago.
func (s *Store) Seek(ctx context.Context, since int64) (after uint64, err error) {
	end := s.Folded()
	if since < 0 {
		since += s.Now()
	} else {
		since = end.Clock.LogTime(since, s.Now())
	}
	if since > end.Time {
		return end.Seq, nil
	}
	s.trimming.RLock()
	defer s.trimming.RUnlock()
	position, err := s.search(ctx, end.Log, func(f *record.Frame, _ uint64) bool { return f.Time >= since })
	if err != nil {
		return 0, err
	}
	data, _, _, err := s.readIntact(ctx, position, end.Log)
	if errors.Is(err, io.EOF) {
		return end.Seq, nil
	} else if err != nil {
		return 0, err
	}
	frame, err := record.Decode(data)
	if err != nil {
		return 0, err
	}
	if frame.Time >= since {
		return frame.First - 1, nil
	}
	return frame.Next() - 1, nil
}

// search returns the position of the last frame up to end that is not beyond, or of the earliest. Beyond is given
// frames without their records, and holds for every frame after one for which it holds.
func (s *Store) search(ctx context.Context, end uint64, beyond func(f *record.Frame, position uint64) bool) (uint64, error) {
	low, _, err := s.log.Bounds(ctx)
	if err != nil {
		return 0, err
	}
	for high := end; low < high; {
		middle := low + (high-low+1)/2
		data, first, _, err := s.readIntact(ctx, middle, end)
		var frame *record.Frame
		if err == nil {
			frame, err = record.DecodeHeader(data)
		}
		switch {
		case errors.Is(err, io.EOF) || err == nil && beyond(frame, first):
			high = middle - 1
		case err != nil:
			return 0, err
		default:
			low = first
		}
	}
	return low, nil
}
