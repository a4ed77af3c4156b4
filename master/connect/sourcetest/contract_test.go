package sourcetest

import (
	"context"
	"sync"
	"testing"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/master/connect"
)

// listSource is the least that passes the contract: a list in memory, read from a position.
type listSource struct {
	mu       sync.Mutex
	messages []connect.Message
}

func (s *listSource) publish(payloads ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, payload := range payloads {
		next := connect.Position{Partition: "list", Offset: int64(len(s.messages) + 1)}
		s.messages = append(s.messages, connect.Message{Topic: "list", Payload: []byte(payload), Position: next})
	}
}

func (s *listSource) Receive(ctx context.Context, inbox connect.Inbox) (err error) {
	inbox.Connected()
	for next := int(inbox.Positions()["list"]); err == nil; {
		s.mu.Lock()
		unread := s.messages[next:]
		s.mu.Unlock()
		if next += len(unread); len(unread) > 0 {
			err = inbox.Store(ctx, unread)
		} else {
			err = clock.Sleep(ctx, pollInterval)
		}
	}
	return err
}

func TestAListInMemoryPassesTheContract(t *testing.T) {
	Run(t, func(*testing.T) Server {
		list := new(listSource)
		return Server{Topic: "list", Open: func() connect.Source { return list }, Publish: list.publish, ExactlyOnce: true}
	})
}
