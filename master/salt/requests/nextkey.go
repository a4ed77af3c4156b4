package requests

import (
	"context"
	"crypto/rand"

	"github.com/natronhq/natron/internal/wire"
)

// challenge returns the keys for a sign-in with a key that has been vouched for. Anybody can name a public key, so it replaces the
// accepted one only when a request comes under these. They are random, so that no recorded request does.
func (s *Service) challenge(caller wire.Caller) *minion {
	if m := s.challenged.get(caller.Minion()); m == nil || m.caller != caller {
		s.challenged.update([]byte(rand.Text()), caller.Minion(), caller.Key())
	}
	return s.challenged.get(caller.Minion())
}

// answerUnknown answers a request that no accepted minion's key opens, so that its sender signs in again. If it is under the keys
// of a challenge, that minion's key is accepted by then.
func (s *Service) answerUnknown(ctx context.Context, m Message, version int64) ([]byte, error) {
	sender, _, _, err := s.challenged.open(ctx, m, version)
	if err != nil {
		return nil, err
	}
	if sender != nil {
		if _, err := s.services.Keys.Admit(ctx, sender.caller); err != nil {
			return nil, err
		}
		s.challenged.update(nil, sender.caller.Minion(), "")
	}
	return badLoad()
}
