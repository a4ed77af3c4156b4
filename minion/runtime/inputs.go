package runtime

import (
	"context"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
)

// inputs are all that the fn.Pure functions read. A new version of any of them is a new pointer.
type inputs struct {
	config  *config.Minion
	grains  *value.Dict
	modules any
	// pillar is nil if nothing has read it.
	pillar *value.Dict
}

// Inputs makes it a render.Dependent.
func (e *Env) Inputs() any {
	return inputs{e.Config, e.Grains.Get(), e.Python.Version(), e.pillar.Peek()}
}

// HasInputs makes it a render.Dependent.
func (e *Env) HasInputs(ctx context.Context, described any) bool {
	then, ok := described.(inputs)
	if !ok || then != (inputs{e.Config, e.Grains.Get(), e.Python.Version(), then.pillar}) {
		return false
	}
	if then.pillar == nil {
		return true
	}
	now, err := e.LoadPillar(ctx)
	return err == nil && now == then.pillar
}
