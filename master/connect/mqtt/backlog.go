package mqtt

import (
	"io"
	"sync"

	"github.com/eclipse/paho.golang/paho"
)

// maxBacklogBytes is the size of a backlog at which reading from the broker stops. MQTT's own limit is a number of
// messages, each of up to 256 MiB, and does not hold for QoS 0.
const maxBacklogBytes = 8 << 20

// backlog holds the messages that have arrived while earlier ones are being stored.
type backlog struct {
	// ready has a value if there may be messages.
	ready chan struct{}

	mu       sync.Mutex
	hasRoom  *sync.Cond
	messages []*paho.Publish
	bytes    int
	closed   bool
}

func newBacklog() *backlog {
	b := &backlog{ready: make(chan struct{}, 1)}
	b.hasRoom = sync.NewCond(&b.mu)
	return b
}

func (b *backlog) add(received paho.PublishReceived) (bool, error) {
	const overhead = 512
	message := received.Packet
	b.mu.Lock()
	defer b.mu.Unlock()
	b.messages = append(b.messages, message)
	b.bytes += overhead + len(message.Topic) + len(message.Payload)
	for _, property := range message.Properties.User {
		b.bytes += len(property.Key) + len(property.Value)
	}
	select {
	case b.ready <- struct{}{}:
	default:
	}
	return true, nil
}

// take empties the backlog.
func (b *backlog) take() []*paho.Publish {
	b.mu.Lock()
	defer b.mu.Unlock()
	messages := b.messages
	b.messages, b.bytes = nil, 0
	b.hasRoom.Broadcast()
	return messages
}

// close ends a read that waits for room.
func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.hasRoom.Broadcast()
}

func (b *backlog) awaitRoom() (open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.bytes >= maxBacklogBytes && !b.closed {
		b.hasRoom.Wait()
	}
	return !b.closed
}

// throttle returns a reader that waits while the backlog is full.
func (b *backlog) throttle(socket io.Reader) io.Reader { return throttledReader{socket, b} }

type throttledReader struct {
	socket  io.Reader
	backlog *backlog
}

func (r throttledReader) Read(p []byte) (int, error) {
	if !r.backlog.awaitRoom() {
		return 0, io.ErrClosedPipe
	}
	return r.socket.Read(p)
}
