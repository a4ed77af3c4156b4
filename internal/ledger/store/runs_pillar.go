package store

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// WithPillar returns a run with the whole of its inline pillar, of which the caller changes nothing. A run that shares its
// parent's ends before that does, so it is kept for no longer.
func (t *RunTables) WithPillar(run *record.Run) *record.Run {
	if !run.SharesPillar {
		return run
	}
	parent := t.Runs.Get(run.Parent)
	if parent == nil {
		parent = t.EndedPlan(run.Parent)
	}
	if parent == nil {
		return run // its row is damaged
	}
	whole := *run
	whole.Pillar, whole.SharesPillar = value.Overlay(t.WithPillar(parent.Record).Pillar, run.Pillar, false), false
	return &whole
}
