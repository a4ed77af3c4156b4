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

// sharedPillar is CompilePillar for a result that nobody changes.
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
	merged := shared.Pillar.Clone()
	for key := range request.Inline.All() {
		if entry, found := merged.Entry(key); found {
			entry.Value = value.Copy(entry.Value)
			merged.Put(entry)
		}
	}
	e.Secrets.Learn(request.Inline)
	return merged, options.mergeInline(merged, request.Inline)
}
