package bus

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// ImportFile, in a master's data folder, holds what a new log begins with, and is removed once the log has it. It is
// ImportHeader, and then AppendMessage for each position.
const ImportFile = "log.import"

// filledKey names the position that a stream must reach before anybody uses it.
const filledKey = "natron.filled"

// ImportHeader returns the beginning of an ImportFile. It has no message if last is below first.
func ImportHeader(first, last uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, first), last)
}

// AppendMessage adds a stream message and its length to data.
func AppendMessage(data, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(data, uint32(len(message))), message...)
}

// WholeFrame returns the stream message for a frame that needs only one.
func WholeFrame(frame []byte) []byte { return append([]byte{firstPart | lastPart}, frame...) }

// ReadMessage reads what AppendMessage added.
func ReadMessage(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size == 0 || size > partSize+1 {
		return nil, fmt.Errorf("a message of the log claims %d bytes", size)
	}
	message := make([]byte, size)
	_, err := io.ReadFull(r, message)
	return message, err
}

func filled(replica *server.StreamDetail) bool {
	wanted, _ := strconv.ParseUint(replica.Config.Metadata[filledKey], 10, 64)
	return replica.State.LastSeq >= wanted
}

// Holds reports whether this server's replica has all that the log was to begin with, and has reached a position.
func (l *Log) Holds(position uint64) bool {
	replica, err := l.server.replica()
	return err == nil && filled(replica) && replica.State.LastSeq >= position
}

func (l *Log) importPath() string { return filepath.Join(l.server.options.Dir, ImportFile) }

// createClusterStream makes a cluster's stream. Only the first member does, and only once, so a cluster that has lost
// its log never starts afresh.
func (l *Log) createClusterStream() {
	ctx := l.server.ctx
	for reported := ""; ; {
		if _, err := os.Stat(l.importPath()); err != nil {
			return
		}
		if len(l.server.Reports()) == len(l.server.members.Members) {
			if err := l.createStream(ctx); err != nil && ctx.Err() == nil && err.Error() != reported {
				reported = err.Error()
				l.server.options.Log.Info("the cluster's log cannot be made yet", "cause", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryTime):
		}
	}
}

// createStream makes the stream if there is none, and gives it what it lacks of the ImportFile.
func (l *Log) createStream(ctx context.Context) error {
	bounds := struct{ First, Last uint64 }{First: 1}
	file, err := os.Open(l.importPath())
	if err == nil {
		defer file.Close()
		err = binary.Read(file, binary.BigEndian, &bounds)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", l.importPath(), err)
	}
	stream, err := l.ensureStream(ctx, bounds.First, bounds.Last)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	if file == nil {
		if wanted, _ := strconv.ParseUint(info.Config.Metadata[filledKey], 10, 64); info.State.LastSeq < wanted {
			return fmt.Errorf("it was being restored, and %s is gone; restore the backup again", l.importPath())
		}
		return nil
	}
	if info.State.LastSeq < bounds.Last {
		l.server.options.Log.Warn("filling the log from a backup", "messages", bounds.Last-info.State.LastSeq)
		if err := l.fill(ctx, bufio.NewReader(file), bounds.First, info.State.LastSeq, bounds.Last); err != nil {
			return err
		}
	}
	return os.Remove(l.importPath())
}

func (l *Log) ensureStream(ctx context.Context, first, last uint64) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name: streamName, Subjects: []string{logSubject}, Storage: jetstream.FileStorage,
		Discard: jetstream.DiscardNew, AllowDirect: true, DenyDelete: true,
		// No message has an id, and each start reads the log this far back for ids. It is the least that is allowed.
		Duplicates: 100 * time.Millisecond,
	}
	if last > 0 {
		config.FirstSeq, config.Metadata = first, map[string]string{filledKey: strconv.FormatUint(last, 10)}
	}
	if m := l.server.members; m != nil {
		config.Replicas, config.RePublish = len(m.Members), &jetstream.RePublish{Source: logSubject, Destination: tailSubject}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, memberTimeout/2) // a cluster that has not elected yet does not answer
		defer cancel()
	}
	stream, err := l.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return l.js.CreateStream(ctx, config)
	}
	return stream, err
}

// fill appends the messages after the position reached, many at a time. Each is fenced, so none lands out of place.
func (l *Log) fill(ctx context.Context, r io.Reader, first, reached, last uint64) error {
	var pending []jetstream.PubAckFuture
	for position, bytes := first, 0; position <= last; position++ {
		message, err := ReadMessage(r)
		if err != nil {
			return fmt.Errorf("%s: %w", l.importPath(), err)
		}
		if position <= reached {
			continue
		}
		future, err := l.js.PublishAsync(logSubject, message, jetstream.WithExpectLastSequence(position-1))
		if err != nil {
			return err
		}
		pending, bytes = append(pending, future), bytes+len(message)
		if len(pending) < runMessages && bytes < tailBytes && position < last {
			continue
		}
		for _, future := range pending {
			select {
			case <-future.Ok():
			case err := <-future.Err():
				return err
			case <-time.After(l.server.requestTimeout()):
				l.js.CleanupPublisher()
				return errors.New("a write was not acknowledged")
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		pending, bytes = nil, 0
	}
	return nil
}
