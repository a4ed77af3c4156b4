package runtime

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/pillar"
)

// SharePillar has an environment on the master take a pillar that was compiled for other work, if that is fresh enough.
// It comes before the pillar is read. A zero Since stands for the time of that reading.
func (e *Env) SharePillar(want pillar.Freshness) {
	if e.Held == nil && e.Own != nil {
		e.pillar.shared = &want
	}
}

// sharedPillar is CompilePillar for a result, and an inline pillar, that nobody changes.
func (e *Env) sharedPillar(ctx context.Context, request PillarRequest, want pillar.Freshness) (*value.Dict, error) {
	options, order, err := e.pillarOrder(request)
	if err != nil {
		return nil, err
	}
	if want.Since.IsZero() {
		want.Since = time.Now()
	}
	shared, err := e.Own.shared.Get(ctx, e.Own.Pillar, e.ownRequest(order), e.Python.Version(), want)
	if err != nil {
		return nil, cannotGetPillar(err)
	}
	e.Secrets.Learn(shared.Secrets)
	if request.Inline.Len() == 0 {
		return shared.Pillar, nil
	}
	e.Secrets.add(value.MarkingsOf(request.Inline).Secrets)
	return options.Overlay(shared.Pillar, request.Inline), options.checkInline(shared.Pillar, request.Inline)
}
