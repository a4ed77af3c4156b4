package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A reader that goes through the log in order is fetched ever longer runs of it, up to these bounds.
const (
	runMessages = 1024
	runBytes    = 512 << 10
	runsKept    = 4
)

// readAhead holds the runs of stream messages that were last fetched.
type readAhead struct {
	mu   sync.Mutex
	runs []run
}

type run struct {
	first    uint64
	messages [][]byte
}

// find returns a message, or else how many to fetch from its position.
func (a *readAhead) find(position uint64) (message []byte, count int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, r := range a.runs {
		switch end := r.first + uint64(len(r.messages)); {
		case position >= r.first && position < end:
			return r.messages[position-r.first], 0
		case position == end:
			a.runs = slices.Delete(a.runs, i, i+1)
			return nil, min(4*len(r.messages), runMessages)
		}
	}
	return nil, 1
}

func (a *readAhead) keep(r run) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.runs) == runsKept {
		a.runs = slices.Delete(a.runs, 0, 1)
	}
	a.runs = append(a.runs, r)
}

func (a *readAhead) clear() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.runs = nil
}

// Message returns the stream message at a position. The caller does not change it.
func (l *Log) Message(ctx context.Context, position uint64) ([]byte, error) {
	if message := l.tail.find(position); message != nil {
		return message, nil
	}
	message, count := l.ahead.find(position)
	if count == 0 {
		return message, nil
	}
	ctx, cancel := context.WithTimeout(ctx, l.server.requestTimeout())
	defer cancel()
	messages := l.fetch(ctx, position, count)
	if messages == nil {
		message, err := l.askLeader(ctx, position)
		if hole := l.holeAt(ctx, position, err); hole != nil {
			return nil, l.temporary(hole)
		} else if err != nil {
			return nil, l.temporary(fmt.Errorf("cannot read position %d of the log: %w", position, err))
		}
		messages = [][]byte{message}
	}
	l.ahead.keep(run{position, messages})
	return messages[0], nil
}

// Held returns how far a member can read on from a position with no leader. Its replica has only what is committed.
func (l *Log) Held(ctx context.Context, after uint64) uint64 {
	ctx, cancel := context.WithTimeout(ctx, memberTimeout/2)
	defer cancel()
	// A replica answers no reads until it has once been level with a leader.
	if replica, err := l.server.replica(); err == nil && replica.State.LastSeq > after && l.fetch(ctx, after+1, 1) != nil {
		return replica.State.LastSeq
	}
	return after
}

// askLeader reads a message that this server's replica may not have yet. nats.go would ask the replica again.
func (l *Log) askLeader(ctx context.Context, position uint64) ([]byte, error) {
	if l.server.members != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, memberTimeout/2) // the leader that is asked may be the one that has just gone
		defer cancel()
	}
	msg, err := l.js.Conn().RequestWithContext(ctx, fmt.Sprintf(server.JSApiMsgGetT, streamName), fmt.Appendf(nil, `{"seq":%d}`, position))
	if err != nil {
		return nil, err
	}
	var reply server.JSApiMsgGetResponse
	switch err := json.Unmarshal(msg.Data, &reply); {
	case err != nil:
		return nil, err
	case reply.Error != nil:
		return nil, reply.Error
	case reply.Message == nil || len(reply.Message.Data) == 0:
		return nil, errors.New("it is empty")
	}
	return reply.Message.Data, nil
}

// fetch returns as many consecutive messages as one batched direct get brings from this server's replica, which nats.go
// has no call for. A failure only ends the run.
func (l *Log) fetch(ctx context.Context, from uint64, count int) (messages [][]byte) {
	select {
	case l.fetching <- struct{}{}:
		defer func() { <-l.fetching }()
	case <-ctx.Done():
		return nil
	}
	conn := l.js.Conn()
	sub, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil
	}
	defer func() { _ = sub.Unsubscribe() }() // it fails only on a closed connection
	request := fmt.Appendf(nil, `{"seq":%d,"batch":%d,"max_bytes":%d}`, from, count, runBytes)
	if conn.PublishRequest("$JS.API.DIRECT.GET."+streamName, sub.Subject, request) != nil {
		return nil
	}
	for next := from; ; next++ {
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil || len(msg.Data) == 0 || msg.Header.Get(nats.JSSequence) != strconv.FormatUint(next, 10) {
			return messages
		}
		messages = append(messages, msg.Data)
	}
}
