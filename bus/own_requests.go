package bus

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/wire"
)

// Request makes a request as a member, of this master or of the leader as the method's audience says. It waits a while for one
// that can answer. After an error that wraps ErrUnavailable, the request is to be made again. Only a handler on this master is
// told when the context ends.
func Request[Request, Reply any](ctx context.Context, s *Server, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	if s.options.Refusal != nil {
		return reply, fmt.Errorf("%w: %w", s.options.Refusal, ErrUnavailable)
	}
	message, err := encodeRequest(method, request)
	if err != nil {
		return reply, err
	}
	var answer []byte
	if t := s.term.Load(); t.role() == Leading {
		handlerCtx, cancel := context.WithCancel(t.ctx)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		answer = t.answerIn(handlerCtx, Peer{}, message)
	} else {
		answer = s.answer(Peer{}, message, holdTime)
	}
	if answer == nil {
		return reply, fmt.Errorf("no leader answers: %w", ErrUnavailable)
	}
	return decodeReply[Reply](answer)
}
