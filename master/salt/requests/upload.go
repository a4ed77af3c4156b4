package requests

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/modules"
)

// receiveFile stores a part of a file that cp.push sends.
func (s *Service) receiveFile(ctx context.Context, r *request) (any, error) {
	return s.answerOr(r, true, false, s.storePart(ctx, r))
}

func (s *Service) storePart(ctx context.Context, r *request) error {
	names, err := fn.Convert[[]string](r.load.Get("path"))
	if err != nil {
		return fmt.Errorf("its path: %w", err)
	}
	offset, hasOffset := r.load.Get("loc").(int64)
	if !hasOffset {
		return errors.New(`its "loc" is not an offset`)
	}
	size, _ := r.load.Get("size").(int64)
	part := modules.PushedPart{Path: strings.Join(names, "/"), Size: size, Offset: offset, Data: []byte(r.load.Str("data"))}
	if err := s.services.Uploads.Check(part); err != nil {
		return err
	}
	if err := s.services.Intake.Once(r.attempt()); err != nil {
		return err
	}
	_, err = s.services.Uploads.Store(ctx, r.caller, part)
	return err
}
