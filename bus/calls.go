package bus

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/wire"
)

// Members call each other on callPrefix+to+"."+from, and answer on answerPrefix+to+"."+from. A call is a peer's token, a
// space and that peer's request. An answer is the seq that the callee had committed, and a reply if it has one.
const (
	callPrefix   = "natron.call."
	answerPrefix = "natron.answer."
	// cancelCall, sent with the id of a call and on its subject so that it cannot overtake it, says that nobody waits any more.
	cancelCall = "cancel"
	// callTime bounds the wait for a member that goes on beating and does not answer.
	callTime = 2 * time.Minute
)

// calls are those under way.
type calls struct {
	// waiting holds, by id, the channel of each that this member has made.
	waiting sync.Map
	// running holds, by callID, what cancels each that another member has made for itself.
	running sync.Map
}

type callID struct {
	from string
	id   uint64
}

// ownCall begins a call that a member makes for itself, and not for a client. Only such a call is ever cancelled.
var ownCall = []byte(Peer{}.token() + " ")

func (m *members) serveCalls() error {
	conn := m.server.rpc
	read := func(prefix string, deliver func(from string, id uint64, message []byte)) error {
		var parts assembler
		sub, err := conn.Subscribe(prefix+m.Self+".*", func(msg *nats.Msg) {
			from := msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:]
			if id, message := parts.add(Peer{Key: from}, msg.Data); message != nil {
				deliver(from, id, message)
			}
		})
		if err != nil {
			return err
		}
		return sub.SetPendingLimits(-1, 1<<30)
	}
	return errors.Join(
		read(callPrefix, m.onCall),
		read(answerPrefix, func(_ string, id uint64, message []byte) {
			if waiter, ok := m.calls.waiting.LoadAndDelete(id); ok {
				waiter.(chan []byte) <- message
			}
		}))
}

// onCall begins to answer a call, or cancels one.
func (m *members) onCall(from string, id uint64, message []byte) {
	call := callID{from, id}
	if string(message) == cancelCall {
		m.calls.cancel(call)
		return
	}
	ctx, own := context.Background(), bytes.HasPrefix(message, ownCall)
	if own {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		m.calls.running.Store(call, cancel)
	}
	go func() {
		_ = publish(m.server.rpc, answerPrefix+from+"."+m.Self, id, m.answer(ctx, message)) // the caller asks again
		if own {
			m.calls.cancel(call)
		}
	}()
}

func (c *calls) cancel(call callID) {
	if cancel, running := c.running.LoadAndDelete(call); running {
		cancel.(context.CancelFunc)()
	}
}

// answer handles another member's call here, and never passes it on.
func (m *members) answer(ctx context.Context, call []byte) []byte {
	token, request, _ := bytes.Cut(call, []byte(" "))
	peer, t := peerOf(string(token)), m.server.term.Load()
	if t == nil || !t.canAnswer(t.handler(request)) || peer.Minion != "" && !t.gate.Accepted(peer) {
		return make([]byte, 8)
	}
	reply := t.answerUntil(ctx, peer, request)
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(reply)), t.gate.Latest()), reply...)
}

// call has another member answer a peer's request. It returns nil if there is no answer before abandon is closed or
// the context ends.
func (m *members) call(ctx context.Context, member string, peer Peer, request []byte, abandon <-chan struct{}) []byte {
	id, waiter := rand.Uint64(), make(chan []byte, 1)
	m.calls.waiting.Store(id, waiter)
	defer m.calls.waiting.Delete(id)
	subject := callPrefix + member + "." + m.Self
	if publish(m.server.rpc, subject, id, append([]byte(peer.token()+" "), request...)) != nil {
		return nil
	}
	select {
	case answer := <-waiter:
		if len(answer) > 8 {
			m.server.raiseFloor(binary.BigEndian.Uint64(answer))
			return answer[8:]
		}
	case <-abandon:
	case <-time.After(callTime):
	case <-m.server.ctx.Done():
	case <-ctx.Done():
		_ = publish(m.server.rpc, subject, id, []byte(cancelCall)) // if it is lost, the handler runs to its end
	}
	return nil
}

// Ask makes a request of another member, once. It fails if that member falls silent, or is found to have died.
func Ask[Request, Reply any](ctx context.Context, s *Server, member string, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	message, err := encodeRequest(method, request)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	died := s.members.death(member)
	go func() {
		defer cancel()
		for reachable := true; reachable; _, reachable = s.Reports()[member] {
			select {
			case <-ctx.Done():
				return
			case <-died:
				return
			case <-s.members.heartbeat.next():
			}
		}
	}()
	answer := s.members.call(ctx, member, Peer{}, message, nil)
	if answer == nil {
		return reply, fmt.Errorf("the member %s does not answer", member)
	}
	return decodeReply[Reply](answer)
}
