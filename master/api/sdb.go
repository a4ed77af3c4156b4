package api

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/host/slots"
)

// readSDB returns the value at an sdb:// address in the API's options.
func (s *Server) readSDB(ctx context.Context, address string) (any, error) {
	host := s.process.Host()
	if host == nil {
		return nil, errors.New("the master is starting or stopping")
	}
	return host.ReadSDB(slots.Reserved(ctx), address)
}
