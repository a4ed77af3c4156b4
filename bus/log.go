package bus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/wire"
	"github.com/nats-io/nats-server/v2/server"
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
	// lostPart stands, in a log that was restored, where the backup found a damaged message.
	lostPart
)

// ErrFenced is wrapped by the error of an append that another writer came before.
var ErrFenced = errors.New("another master has written to the log")

// ErrUnavailable is wrapped by a member's temporary errors, such as those during an election.
var ErrUnavailable = error(unavailable{})

type unavailable struct{}

func (unavailable) Error() string { return "the cluster's log is out of reach" }

// Unwrap has the request that met the error made again.
func (unavailable) Unwrap() error { return wire.ErrRetry }

// ErrDeposed says that a member is no longer elected.
var ErrDeposed = fmt.Errorf("%w (this member is no longer elected)", ErrUnavailable)

// Log is the JetStream stream of frames. Positions are the stream's sequence numbers, from 1.
type Log struct {
	server *Server
	js     jetstream.JetStream
	ahead  readAhead
	tail   tail
	// fetching has an element for each fetch that is under way.
	fetching chan struct{}
}

// OpenLog returns the log. A lone master's is made if there is none. A cluster's is made by the member that has an
// ImportFile, once all members run; until then Committed reports none.
func (s *Server) OpenLog(ctx context.Context) (*Log, error) {
	js, err := jetstream.New(s.logConn, jetstream.WithDefaultTimeout(s.requestTimeout()))
	if err != nil {
		return nil, err
	}
	l := &Log{server: s, js: js, fetching: make(chan struct{}, maxSubscriptions/2)}
	if s.members != nil {
		s.background.Go(l.createClusterStream)
	} else if err := l.createStream(ctx); err != nil {
		return nil, fmt.Errorf("cannot open the log: %w", err)
	}
	return l, nil
}

// requestTimeout bounds one request to JetStream. In a cluster a request can be lost to an election.
func (s *Server) requestTimeout() time.Duration {
	if s.members != nil {
		return leaderlessTimeout
	}
	return commitTime
}

// temporary marks an error as one that a member waits out.
func (l *Log) temporary(err error) error {
	if err != nil && l.server.members != nil {
		return fmt.Errorf("%w (%w)", ErrUnavailable, err)
	}
	return err
}

// replica describes this server's own copy of the stream, which needs no leader.
func (s *Server) replica() (*server.StreamDetail, error) {
	account, err := s.nats.JszAccount(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true, Config: true})
	if err != nil {
		return nil, err
	}
	for _, stream := range account.Streams {
		if stream.Name == streamName {
			return &stream, nil
		}
	}
	return nil, jetstream.ErrStreamNotFound
}

// Bounds returns the first position that is kept and the last that was written. Damage may have left holes between them.
func (l *Log) Bounds(ctx context.Context) (first, last uint64, err error) {
	if l.server.LeaderContext() == nil {
		if first, last, known := l.Committed(); known {
			return first, last, nil
		}
	}
	replica, err := l.server.replica()
	if err != nil {
		return 0, 0, l.temporary(err)
	}
	return max(replica.State.FirstSeq, 1), replica.State.LastSeq, nil
}

// Size returns the bytes that this master keeps.
func (l *Log) Size() (int64, error) {
	replica, err := l.server.replica()
	if err != nil {
		return 0, l.temporary(err)
	}
	return int64(replica.State.Bytes), nil
}

// Append writes a frame if the log still ends at after, and returns its new end once the frame is synced, in a cluster
// on a majority. After an error the frame may or may not be in the log.
func (l *Log) Append(ctx context.Context, after uint64, frame []byte) (uint64, error) {
	if l.server.members != nil {
		leaderCtx := l.server.LeaderContext()
		if leaderCtx == nil {
			return 0, ErrDeposed
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx) // with no deadline of its own, each part gets the whole timeout
		defer cancel()
		defer context.AfterFunc(leaderCtx, cancel)()
	}
	for flags := byte(firstPart); ; flags = 0 {
		size := min(len(frame), partSize)
		if size == len(frame) {
			flags |= lastPart
		}
		part := append(append(make([]byte, 0, size+1), flags), frame[:size]...)
		fence := []jetstream.PublishOpt{jetstream.WithExpectLastSequence(after)}
		if l.server.options.Unfenced {
			fence = nil
		}
		ack, err := l.js.Publish(ctx, logSubject, part, fence...)
		if refusal := new(jetstream.APIError); errors.As(err, &refusal) && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
			return 0, l.temporary(fmt.Errorf("%w: %w", ErrFenced, err))
		} else if err != nil {
			return 0, l.temporary(fmt.Errorf("cannot write to the log: %w", err))
		}
		after, frame = ack.Sequence, frame[size:]
		if flags&lastPart != 0 {
			return after, nil
		}
	}
}

// Read returns the first whole frame that begins at or after from, and the positions of its first and last part. It
// returns io.EOF if there is none up to the position end, and a Hole if it meets one first.
func (l *Log) Read(ctx context.Context, from, end uint64) (frame []byte, first, last uint64, err error) {
	var parts Assembler
	for last = from; last <= end; last++ {
		message, err := l.Message(ctx, last)
		if err != nil {
			return nil, 0, 0, err
		}
		if IsLost(message) {
			return nil, 0, 0, &Hole{From: last, Next: last + 1}
		}
		if frame, first = parts.Add(last, message); first != 0 {
			return frame, first, last, nil
		}
	}
	return nil, 0, 0, io.EOF
}

// Assembler joins consecutive stream messages into frames.
type Assembler struct {
	frame []byte
	first uint64
}

// Add takes the next message. If that completes a frame, it returns the frame and the position of its first part, and else 0.
func (a *Assembler) Add(position uint64, message []byte) (frame []byte, first uint64) {
	switch {
	case IsLost(message):
		*a = Assembler{}
	case message[0]&firstPart != 0:
		a.frame, a.first = slices.Clip(message[1:]), position
	case a.first != 0:
		a.frame = append(a.frame, message[1:]...)
	}
	if message[0]&lastPart != 0 {
		frame, first = a.frame, a.first
		*a = Assembler{}
	}
	return frame, first
}

// Trim removes what lies before a position.
func (l *Log) Trim(ctx context.Context, before uint64) error {
	defer l.ahead.clear()
	stream, err := l.js.Stream(ctx, streamName)
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSequence(before))
	}
	return l.temporary(err)
}
