package bus

import (
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
)

const (
	// tailSubject is where a cluster's stream repeats each message once it is committed.
	tailSubject = "natron.tail"
	tailBytes   = 4 << 20
)

// tail holds the latest messages that a follower was told of, so that it need not read them.
type tail struct {
	mu sync.Mutex
	run
	bytes int
	// whole is the position at which the latest frame ends.
	whole uint64
}

func (t *tail) add(position uint64, message []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if position != t.first+uint64(len(t.messages)) {
		t.run, t.bytes = run{first: position}, 0
	}
	t.messages = append(t.messages, message)
	if message[0]&lastPart != 0 {
		t.whole = position
	}
	for t.bytes += len(message); t.bytes > tailBytes || len(t.messages) > runMessages; t.first++ {
		t.bytes -= len(t.messages[0])
		t.messages[0], t.messages = nil, t.messages[1:]
	}
}

func (t *tail) find(position uint64) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	if position < t.first || position-t.first >= uint64(len(t.messages)) {
		return nil
	}
	return t.messages[position-t.first]
}

// end returns the position of the latest frame's end, or 0. A reader that went further would read each part many times.
func (t *tail) end() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.whole
}

// NotifyCommits has a member told of each commit at once, until stop is called. Without it, it learns of them by the next beat.
func (l *Log) NotifyCommits() (stop func(), err error) {
	sub, err := l.js.Conn().Subscribe(tailSubject, func(msg *nats.Msg) {
		if position, err := strconv.ParseUint(msg.Header.Get(nats.JSSequence), 10, 64); err == nil && len(msg.Data) > 0 {
			l.tail.add(position, msg.Data)
			l.server.members.heartbeat.raise()
		}
	})
	return func() { _ = sub.Unsubscribe() }, err // that fails only on a closed connection
}

// Changed returns a channel that is closed when Committed or Server.LeaderContext may give something new, which is at least
// twice a second. Only a member calls it.
func (l *Log) Changed() <-chan struct{} { return l.server.members.heartbeat.next() }

// Committed returns the bounds of a cluster's log as the elected member has told them, if one has.
func (l *Log) Committed() (first, last uint64, known bool) {
	m := l.server.members
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range m.fresh() {
		if b.First != 0 {
			first, last = max(first, b.First), max(last, b.Last)
		}
	}
	return first, max(last, l.tail.end()), first != 0
}
