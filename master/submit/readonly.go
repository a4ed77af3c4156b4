package submit

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// Inspect calls a wheel function that only reads, without a job.
func (s *Service) Inspect(ctx context.Context, call wire.Call) (value.Box, error) {
	if f := s.functions.Functions[wire.Wheel][call.Fun]; f != nil && !f.Is(fn.ReadOnly) {
		return value.Box{}, fmt.Errorf("%s changes something, and so needs a job", call.Fun)
	}
	result, err := (&runners.Env{Master: s.functions}).Call(ctx, wire.Wheel, call.Fun, call.Arguments())
	return value.Box{V: value.Mask(result)}, err
}

// Consult calls a runner or wheel function that only reads, for a user of the HTTP API and without a job.
func (s *Service) Consult(ctx context.Context, spec wire.Spec) (value.Box, error) {
	f, err := s.functions.Functions[spec.Kind].Find(spec.Call.Fun)
	if err != nil {
		return value.Box{}, err
	}
	if !f.Is(fn.ReadOnly) {
		return value.Box{}, fmt.Errorf("%s changes something, and so needs a job", spec.Call.Fun)
	}
	result, err := f.Call(ctx, &runners.Env{Master: s.functions, User: spec.User}, spec.Call.Arguments())
	return value.Box{V: value.Mask(result)}, err
}
