package bus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// A request is its method, a space and a body. A reply is one of these bytes and a body or a message.
const (
	replyOK byte = iota
	replyError
	replyNotFound
)

// Audience says who may make a request, and which members answer it. Unless it says otherwise, only the leader does.
type Audience uint8

// The audiences.
const (
	Minions Audience = 1 << iota
	Commands
	Members
	// Anywhere has the member that is asked answer, once its fold includes all that it has passed on. One that is
	// behind passes the request on, as with WaitForLeader.
	Anywhere
	// Always has the member that is asked answer, however far behind it is.
	Always
	// WaitForLeader has a command wait for a leader, as a minion does, where it would be told that there is none.
	WaitForLeader
)

// Role is what a master is to its cluster.
type Role int32

// A master takes the roles in this order. One that stops leading begins a new term.
const (
	Behind Role = iota
	Following
	Leading
)

func (r Role) String() string {
	return map[Role]string{Behind: "behind", Following: "follower", Leading: "leader"}[r]
}

// Gate is a master's fold as the bus uses it.
type Gate interface {
	// Admit is asked of the leader when a minion that has proved its key connects to any member.
	Admit(ctx context.Context, minion Peer) (bool, error)
	// Accepted is asked before each request of a minion.
	Accepted(minion Peer) bool
	// Report and Latest, which is the seq of the last record that is folded, must not wait for a commit.
	Report() Report
	Latest() uint64
	// Reach waits until the record with a seq is folded.
	Reach(ctx context.Context, seq uint64) error
}

type handler struct {
	audience Audience
	call     func(context.Context, Peer, []byte) (any, error)
	// typed is the function that Handle was given.
	typed any
}

// term is one fold's time as the source of a server's answers.
type term struct {
	ctx         context.Context
	end         context.CancelFunc
	gate        Gate
	handlers    map[string]handler
	currentRole atomic.Int32
}

// Handle answers a method in the term that Serve begins next. An error that wraps wire.ErrRetry is not sent, nor is
// that of a cancelled context: the request is made again when a master can answer it.
func Handle[Request, Reply any](s *Server, method wire.Method[Request, Reply], audience Audience, f func(context.Context, Peer, Request) (Reply, error)) {
	s.handlers[string(method)] = handler{audience, func(ctx context.Context, peer Peer, body []byte) (any, error) {
		var request Request
		if err := wire.Decoding.Unmarshal(body, &request); err != nil {
			return nil, fmt.Errorf("the request is malformed: %w", err)
		}
		reply, err := f(ctx, peer, request)
		return &reply, err
	}, f}
}

// Serve begins a term, which lasts until the context ends or the server closes.
func (s *Server) Serve(ctx context.Context, gate Gate, role Role) {
	Handle(s, admitMethod, Members, func(ctx context.Context, _ Peer, minion Peer) (bool, error) { return gate.Admit(ctx, minion) })
	Handle(s, addressesMethod, Members|Always, func(context.Context, Peer, wire.Nothing) ([]minionAddress, error) { return s.localAddresses() })
	Handle(s, latestMethod, Members, func(context.Context, Peer, wire.Nothing) (wire.Nothing, error) { return wire.Nothing{}, nil })
	t := &term{gate: gate, handlers: s.handlers}
	t.ctx, t.end = context.WithCancel(ctx)
	release := context.AfterFunc(s.ctx, t.end)
	context.AfterFunc(t.ctx, func() { release() })
	s.handlers = map[string]handler{}
	s.term.Store(t)
	s.Advance(role)
}

// Advance gives the present term a later role.
func (s *Server) Advance(role Role) {
	s.term.Load().currentRole.Store(int32(role))
	s.advanced.raise()
	if s.members != nil {
		s.members.beatNow()
	}
}

// Role returns that of the present term.
func (s *Server) Role() Role { return s.term.Load().role() }

func (t *term) role() Role {
	if t == nil || t.ctx.Err() != nil {
		return Behind
	}
	return Role(t.currentRole.Load())
}

func (t *term) handler(request []byte) handler {
	method, _, _ := bytes.Cut(request, []byte(" "))
	return t.handlers[string(method)]
}

// canAnswer reports whether this member is one to run a handler now.
func (t *term) canAnswer(h handler) bool {
	role := t.role()
	return role == Leading || role == Following && h.audience&Anywhere != 0 || h.audience&Always != 0 && t.ctx.Err() == nil
}

// answerUntil is answerIn for a caller who may give up.
func (t *term) answerUntil(caller context.Context, peer Peer, request []byte) []byte {
	if caller.Done() == nil {
		return t.answerIn(t.ctx, peer, request)
	}
	ctx, release := t.until(caller)
	defer release()
	return t.answerIn(ctx, peer, request)
}

// until returns a context that ends with the term or with the caller's, whichever is first.
func (t *term) until(caller context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(t.ctx)
	stop := context.AfterFunc(caller, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// answerIn runs a request's handler, and returns nil if that was cut short. The context ends no later than the term's.
func (t *term) answerIn(ctx context.Context, peer Peer, request []byte) []byte {
	method, body, _ := bytes.Cut(request, []byte(" "))
	var reply any
	var err error
	if h := t.handlers[string(method)]; h.audience&peer.audience() == 0 {
		err = fmt.Errorf("the master does not take the request %.40q from this caller", method)
	} else {
		err = panics.Catch(func() (err error) {
			reply, err = h.call(ctx, peer, body)
			return err
		})
	}
	var encoded []byte
	if err == nil {
		encoded, err = encodeAfter(string(rune(replyOK)), reply)
	}
	switch {
	case err == nil:
		return encoded
	case wire.CutShort(err):
		return nil
	}
	return refusal(err)
}

func refusal(err error) []byte {
	if errors.Is(err, fs.ErrNotExist) {
		return append([]byte{replyNotFound}, err.Error()...)
	}
	return append([]byte{replyError}, err.Error()...)
}

func encodeRequest[Request, Reply any](method wire.Method[Request, Reply], request Request) ([]byte, error) {
	return encodeAfter(string(method)+" ", &request)
}

// buffers spare a message the copies of a buffer that grows.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// encodeAfter returns a prefix and then a value's encoding.
func encodeAfter(prefix string, v any) (_ []byte, err error) {
	defer panics.Recover(&err)
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	buffer.WriteString(prefix)
	if err := wire.Encoding.MarshalToBuffer(v, buffer); err != nil || buffer.Cap() > 2*partSize {
		return buffer.Bytes(), err
	}
	defer buffers.Put(buffer)
	return bytes.Clone(buffer.Bytes()), nil
}

func decodeReply[Reply any](answer []byte) (reply Reply, err error) {
	if answer[0] != replyOK {
		return reply, &RemoteError{Message: string(answer[1:]), notFound: answer[0] == replyNotFound}
	}
	err = wire.Decoding.Unmarshal(answer[1:], &reply)
	return reply, err
}
