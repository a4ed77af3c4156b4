package bus

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/wire"
)

// Request makes a request as a member, of this master or of the leader as the method's audience says. It waits for one that
// can answer, and asks again if the answer is cut short. The error wraps ErrUnavailable if it has waited in vain.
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
	answer := s.answer(Peer{}, message, holdTime)
	if answer == nil {
		return reply, fmt.Errorf("no leader answers: %w", ErrUnavailable)
	}
	return decodeReply[Reply](answer)
}
