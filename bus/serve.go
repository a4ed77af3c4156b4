package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/wire"
)

// A request is its method, a space and a body. A reply is one of these bytes and a body or a message.
const (
	replyOK byte = iota
	replyError
	replyNotFound
)

// Limits on what one minion can make the master hold.
const (
	maxPartsHeld       = 128
	maxRequestsRunning = 256
)

// Audience says who may make a request.
type Audience uint8

// The audiences.
const (
	Minions Audience = 1 << iota
	Commands
)

type handler struct {
	audience Audience
	call     func(context.Context, Peer, []byte) (any, error)
}

// Handle answers a method. It is called before Serve. An error that wraps context.Canceled is not sent, so that the
// client asks again when a master is back.
func Handle[Request, Reply any](s *Server, method wire.Method[Request, Reply], audience Audience, f func(context.Context, Peer, Request) (Reply, error)) {
	s.handlers[string(method)] = handler{audience, func(ctx context.Context, peer Peer, body []byte) (any, error) {
		var request Request
		if err := wire.Decoding.Unmarshal(body, &request); err != nil {
			return nil, fmt.Errorf("the request is malformed: %w", err)
		}
		reply, err := f(ctx, peer, request)
		return &reply, err
	}}
}

// Serve lets clients in and answers their requests, until Close.
func (s *Server) Serve(gate Gate) error {
	s.gate = gate
	parts, running := assembler{limit: maxPartsHeld}, inFlight{ids: map[Peer]map[uint64]bool{}}
	sub, err := s.rpc.Subscribe(upPrefix+"*.*", func(msg *nats.Msg) {
		peer, replyTo := senderOf(msg.Subject)
		if msg.Reply != "" {
			return
		}
		if id, request := parts.add(peer, msg.Data); request != nil && running.begin(peer, id) {
			go func() {
				reply := s.answer(peer, request)
				if running.end(peer, id); reply != nil {
					_ = publish(s.rpc, replyTo, id, reply) // a client that hears nothing asks again
				}
			}()
		}
	})
	if err != nil {
		return err
	}
	defer close(s.serving)
	return errors.Join(sub.SetPendingLimits(-1, 1<<30), s.rpc.Flush())
}

func (s *Server) answer(peer Peer, request []byte) []byte {
	method, body, _ := bytes.Cut(request, []byte(" "))
	h, audience := s.handlers[string(method)], Commands
	if peer.Minion != "" {
		audience = Minions
	}
	var reply any
	var err error
	switch {
	case audience == Minions && !s.gate.Accepted(peer):
		_ = s.Disconnect(peer) // if that fails, the next request tries again
		return nil
	case h.audience&audience == 0:
		err = fmt.Errorf("the master does not take the request %.40q from this caller", method)
	default:
		reply, err = h.call(s.ctx, peer, body)
	}
	encoded := bytes.NewBuffer([]byte{replyOK})
	if err == nil {
		err = wire.Encoding.MarshalToBuffer(reply, encoded)
	}
	switch {
	case err == nil:
		return encoded.Bytes()
	case errors.Is(err, context.Canceled):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return append([]byte{replyNotFound}, err.Error()...)
	}
	return append([]byte{replyError}, err.Error()...)
}

// inFlight drops the repeats of a request that is still being answered.
type inFlight struct {
	mu  sync.Mutex
	ids map[Peer]map[uint64]bool
}

func (f *inFlight) begin(peer Peer, id uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	ids := f.ids[peer]
	if ids[id] || peer.Minion != "" && len(ids) >= maxRequestsRunning {
		return false
	}
	if ids == nil {
		ids = map[uint64]bool{}
		f.ids[peer] = ids
	}
	ids[id] = true
	return true
}

func (f *inFlight) end(peer Peer, id uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(f.ids[peer], id); len(f.ids[peer]) == 0 {
		delete(f.ids, peer)
	}
}
