package requests

import (
	"context"
	"net/netip"
)

// Recognizes reports whether a ciphertext begins as one that an accepted minion has made. It proves nothing about the rest, but
// lets the door keep strangers from taking the memory for a large request.
func (s *Service) Recognizes(ctx context.Context, start []byte, from netip.AddrPort) (bool, error) {
	request := trial{sealed: start, session: true}
	sender, err := s.minions.likelySender(ctx, request, from)
	if sender == nil && err == nil {
		sender, err = s.challenged.likelySender(ctx, request, from)
	}
	return sender != nil, err
}
