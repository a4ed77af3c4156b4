package jobs

import (
	"slices"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Inspector does the part of a guard's work that is too slow for the writer's loop.
type Inspector interface {
	// Wants reports whether a call is to be inspected. It is quick.
	Wants(call wire.Call) bool
	// Inspect returns a result for each of the minions.
	Inspect(call wire.Call, minions []string) map[string]error
}

// NeedsResolve reports whether a job has work to be done before it reaches the writer's loop.
func (s *Service) NeedsResolve(spec *wire.Spec) bool {
	return s.hasRegexp(spec) || s.needsInspection(spec)
}

func (s *Service) needsInspection(spec *wire.Spec) bool {
	return s.Inspector != nil && spec.Kind == wire.Local && s.Inspector.Wants(spec.Call)
}

// inspect adds to a spec the results for those of its targets that have none.
func (s *Service) inspect(spec *wire.Spec) {
	if !s.needsInspection(spec) {
		return
	}
	if spec.Inspection == nil {
		spec.Inspection = &wire.Inspection{Results: map[string]error{}}
	}
	spec.Inspection.Rounds++
	var minions []string
	if err := s.Store.View(func(state *store.State) { minions = s.uninspected(state, spec) }); err != nil {
		return // the job's commit fails too
	}
	for id, result := range s.Inspector.Inspect(spec.Call, minions) {
		spec.Inspection.Results[id] = result
	}
}

// inspected reports whether no further round of inspection is due. The guard refuses a minion that is still without a result.
func (s *Service) inspected(state *store.State, spec *wire.Spec) bool {
	if spec.Inspection == nil {
		return !s.needsInspection(spec)
	}
	return spec.Inspection.Rounds >= maxRounds || len(s.uninspected(state, spec)) == 0
}

func (s *Service) uninspected(state *store.State, spec *wire.Spec) []string {
	minions, _ := s.Targets(state, *spec) // Plan reports a wrong target
	return slices.DeleteFunc(minions, func(id string) bool {
		_, done := spec.Inspection.Results[id]
		return done
	})
}
