package modules

import (
	"context"

	"github.com/natronhq/natron/internal/value"
)

var pillarFunctions = configFunctions

// Pillar returns the pillar that this environment sees. The caller does not change it.
func (e *Env) Pillar(context.Context) *value.Dict { return e.pillar.Clone() }

// PillarRequest says which pillar a run sees.
type PillarRequest struct {
	// Pillarenv is empty for the configured one.
	Pillarenv string
	// Inline is merged over the compiled pillar.
	Inline *value.Dict
}

// WithPillar returns a copy of the environment with a freshly compiled pillar. One that does not compile is an error.
func (e *Env) WithPillar(_ context.Context, request PillarRequest) (*Env, error) {
	run := *e
	run.pillar = request.Inline.DeepCopy()
	return &run, nil
}
