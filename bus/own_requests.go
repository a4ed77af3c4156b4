package bus

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// Request makes a request as a member, of this master or of the leader as the method's audience says. It waits a while for one
// that can answer. After an error that wraps ErrUnavailable, the request is to be made again. When the context ends, so
// does that of the handler, on whichever member it runs.
func Request[Request, Reply any](ctx context.Context, s *Server, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	if s.options.Refusal != nil {
		return reply, fmt.Errorf("%w: %w", s.options.Refusal, ErrUnavailable)
	}
	if t := s.term.Load(); t.role() == Leading {
		if handle, ok := t.handlers[string(method)].typed.(func(context.Context, Peer, Request) (Reply, error)); ok {
			return callHandler(ctx, t, handle, request)
		}
	}
	message, err := encodeRequest(method, request)
	if err != nil {
		return reply, err
	}
	answer := s.answer(ctx, Peer{}, message, holdTime)
	if answer == nil {
		return reply, errNoLeader
	}
	return decodeReply[Reply](answer)
}

var errNoLeader = fmt.Errorf("no leader answers: %w", ErrUnavailable)

// callHandler answers the leader's own request. Nothing is encoded, so the caller and the handler share the values.
func callHandler[Request, Reply any](ctx context.Context, t *term, handle func(context.Context, Peer, Request) (Reply, error), request Request) (reply Reply, err error) {
	handlerCtx, release := t.until(ctx)
	defer release()
	defer panics.Recover(&err)
	if reply, err = handle(handlerCtx, Peer{}, request); wire.CutShort(err) {
		err = errNoLeader
	}
	return reply, err
}
