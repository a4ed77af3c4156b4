package jobs

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// Limits returns the compound targets of a permission list in the form that Commit and Within take.
func Limits(targets []string) (limits []*wire.Spec) {
	for _, limit := range targets {
		limits = append(limits, &wire.Spec{Target: value.Box{V: limit}, TargetType: "compound"})
	}
	return limits
}

// Within reports whether one of the limits selects every target of a job. A subset counts as all that it is picked from.
func (s *Service) Within(state *store.State, spec wire.Spec, limits []*wire.Spec) (bool, error) {
	chosen, err := s.Targets(state, spec)
	if err != nil {
		return false, err
	}
	for _, limit := range limits {
		allowed, err := s.Targets(state, *limit)
		if err != nil {
			return false, fmt.Errorf("the permission for %q cannot be applied: %w", limit.Target.V, err)
		}
		slices.Sort(allowed)
		outside := func(id string) bool {
			_, found := slices.BinarySearch(allowed, id)
			return !found
		}
		if !slices.ContainsFunc(chosen, outside) {
			return true, nil
		}
	}
	return false, nil
}
