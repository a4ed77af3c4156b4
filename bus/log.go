package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName = "LOG"
	logSubject = "natron.log"
	// commitTime bounds one write. A disk that is slower has failed.
	commitTime = 2 * time.Minute
)

// A frame is one stream message, or several if it is larger than partSize. Each begins with a byte of these flags.
// Parts of a frame that a crash cut short are passed over.
const (
	firstPart = 1 << iota
	lastPart
)

// ErrFenced is wrapped by the error of an append that another writer came before.
var ErrFenced = errors.New("another master has written to the log")

// Log is the JetStream stream of frames. Positions are the stream's sequence numbers, from 1.
type Log struct {
	js     jetstream.JetStream
	stream jetstream.Stream
	ahead  readAhead
}

// OpenLog returns the log, which it makes if there is none.
func (s *Server) OpenLog(ctx context.Context) (*Log, error) {
	js, err := jetstream.New(s.logConn, jetstream.WithDefaultTimeout(commitTime))
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Subjects: []string{logSubject}, Storage: jetstream.FileStorage,
			Discard: jetstream.DiscardNew, AllowDirect: true, DenyDelete: true,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the log: %w", err)
	}
	return &Log{js: js, stream: stream}, nil
}

func (l *Log) state(ctx context.Context) (jetstream.StreamState, error) {
	// A new handle, because Info changes the one that it is called on.
	stream, err := l.js.Stream(ctx, streamName)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	info := stream.CachedInfo()
	if info.State.NumDeleted > 0 {
		if info, err = stream.Info(ctx, jetstream.WithDeletedDetails(true)); err != nil {
			return jetstream.StreamState{}, err
		}
	}
	return info.State, nil
}

// Bounds returns the first position that is kept and the last that was written. If damage has left a hole in the log,
// what lies before the hole counts as gone, so that readers are told of a gap and retention goes on.
func (l *Log) Bounds(ctx context.Context) (first, last uint64, err error) {
	state, err := l.state(ctx)
	if len(state.Deleted) > 0 {
		state.FirstSeq = slices.Max(state.Deleted) + 1
	}
	return max(state.FirstSeq, 1), state.LastSeq, err
}

// Size returns the bytes that are kept.
func (l *Log) Size(ctx context.Context) (int64, error) {
	state, err := l.state(ctx)
	return int64(state.Bytes), err
}

// Append writes a frame if the log still ends at after, and returns its new end once the frame is synced.
func (l *Log) Append(ctx context.Context, after uint64, frame []byte) (uint64, error) {
	for flags := byte(firstPart); ; flags = 0 {
		size := min(len(frame), partSize)
		if size == len(frame) {
			flags |= lastPart
		}
		part := append(append(make([]byte, 0, size+1), flags), frame[:size]...)
		ack, err := l.js.Publish(ctx, logSubject, part, jetstream.WithExpectLastSequence(after))
		if refusal := new(jetstream.APIError); errors.As(err, &refusal) && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
			return 0, fmt.Errorf("%w: %w", ErrFenced, err)
		} else if err != nil {
			return 0, fmt.Errorf("cannot write to the log: %w", err)
		}
		if after, frame = ack.Sequence, frame[size:]; flags&lastPart != 0 {
			return after, nil
		}
	}
}

// Read returns the first whole frame that begins at or after from, and the positions of its first and last part. It
// returns io.EOF if there is none up to the position end.
func (l *Log) Read(ctx context.Context, from, end uint64) (frame []byte, first, last uint64, err error) {
	for last = from; last <= end; last++ {
		message, err := l.message(ctx, last)
		if err != nil {
			return nil, 0, 0, fmt.Errorf("cannot read position %d of the log: %w", last, err)
		}
		if len(message) == 0 {
			return nil, 0, 0, fmt.Errorf("position %d of the log is empty", last)
		}
		if message[0]&firstPart != 0 {
			frame, first = slices.Clip(message[1:]), last
		} else {
			frame = append(frame, message[1:]...)
		}
		if first != 0 && message[0]&lastPart != 0 {
			return frame, first, last, nil
		}
	}
	return nil, 0, 0, io.EOF
}

// Trim removes what lies before a position.
func (l *Log) Trim(ctx context.Context, before uint64) error {
	defer l.ahead.clear()
	return l.stream.Purge(ctx, jetstream.WithPurgeSequence(before))
}
