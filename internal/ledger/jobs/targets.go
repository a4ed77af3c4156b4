package jobs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
)

// maxRounds is how often a target is resolved while minions keep arriving or changing. Those that change during the last
// round count as they were when it began, so that a fleet that never rests still gets its jobs.
const maxRounds = 3

// ErrNoMatch is wrapped by the error for a target that selects nobody.
var ErrNoMatch = errors.New("matches no accepted minion")

var errUnresolved = errors.New("a target with a regular expression was not resolved before its job's commit")

func (s *Service) parse(spec *wire.Spec) (target.Target, error) {
	return target.ParseDelimited(spec.Target.V, spec.TargetType, spec.Delimiter, s.Config.Opts.Dict("nodegroups"))
}

// hasRegexp reports whether a job's target has a regular expression. Such a job needs Resolve, since matching may take
// seconds and so must not hold the store's lock.
func (s *Service) hasRegexp(spec *wire.Spec) bool {
	if kind := spec.TargetType; kind == "" || kind == "glob" || kind == "list" {
		return false
	}
	parsed, err := s.parse(spec)
	return err == nil && parsed.HasRegexp()
}

// Resolve runs a target's regular expressions and the Inspector, and leaves the answers or the error in the spec. It must
// not be called from the writer's loop or a View.
func (s *Service) Resolve(spec *wire.Spec) {
	s.ResolveTarget(spec)
	s.inspect(spec)
}

// ResolveTarget is Resolve without the inspection of a state run.
func (s *Service) ResolveTarget(spec *wire.Spec) {
	if spec.Resolution == nil {
		if !s.hasRegexp(spec) {
			return
		}
		parsed, _ := s.parse(spec) // hasRegexp has read it
		spec.Resolution = &target.Resolution{Target: parsed}
	}
	r := resolutionOf(spec)
	if r.Err != nil {
		return
	}
	var minions []target.Minion
	r.Err = s.Store.View(func(state *store.State) { minions = slices.Collect(state.Candidates(r.Target)) })
	if err := panics.Contain(func() { r.Match(minions) }); err != nil {
		r.Err = err
	}
}

// Resolved reports whether a job can be planned on a state: it needs no Resolve, or the answer of that still holds.
func (s *Service) Resolved(state *store.State, spec *wire.Spec) bool {
	return s.matched(state, spec) && s.inspected(state, spec)
}

func (s *Service) matched(state *store.State, spec *wire.Spec) bool {
	r := resolutionOf(spec)
	if r == nil {
		return !s.hasRegexp(spec)
	}
	if r.Err != nil || r.Rounds >= maxRounds {
		return true
	}
	for minion := range state.Candidates(r.Target) {
		if _, current := r.Recall(minion); !current {
			return false
		}
	}
	return true
}

// Commit is Store.Do for work that reads the targets of some specs. It resolves them first, and again if need be.
func (s *Service) Commit(f func(*store.Tx) error, specs ...*wire.Spec) error {
	for {
		for _, spec := range specs {
			s.Resolve(spec)
		}
		stale := false
		err := s.Store.Do(func(tx *store.Tx) error {
			stale = slices.ContainsFunc(specs, func(spec *wire.Spec) bool {
				return (spec.Resolution != nil || spec.Inspection != nil) && !s.Resolved(tx.State, spec)
			})
			if stale {
				return nil
			}
			return f(tx)
		})
		if err != nil || !stale {
			return err
		}
	}
}

// Decide is Commit for a function that has a result.
func Decide[T any](s *Service, f func(*store.Tx) (T, error), specs ...*wire.Spec) (T, error) {
	var result T
	err := s.Commit(func(tx *store.Tx) (err error) {
		result, err = f(tx)
		return err
	}, specs...)
	return result, err
}

// Targets returns the accepted minions that a job's target selects, in order. It runs no regular expression.
func (s *Service) Targets(state *store.State, spec wire.Spec) (chosen []string, err error) {
	if r := resolutionOf(&spec); r != nil {
		if r.Err != nil {
			return nil, r.Err
		}
		if err := checkPillars(state, r.Target); err != nil {
			return nil, err
		}
		for minion := range state.Candidates(r.Target) {
			if matched, _ := r.Recall(minion); matched {
				chosen = append(chosen, minion.ID)
			}
		}
		return chosen, nil
	}
	parsed, err := s.parse(&spec)
	if err != nil {
		return nil, err
	}
	if parsed.HasRegexp() {
		return nil, errUnresolved
	}
	if err := checkPillars(state, parsed); err != nil {
		return nil, err
	}
	for minion := range state.Candidates(parsed) {
		if matched, _ := parsed.Match(minion); matched { // only a regular expression can fail
			chosen = append(chosen, minion.ID)
		}
	}
	return chosen, nil
}

// checkPillars refuses a pillar target in the moments after a takeover, in which it would select the wrong minions.
func checkPillars(state *store.State, parsed target.Target) error {
	if !parsed.ReadsPillar || state.SaltIdentity() == nil {
		return nil
	}
	if id := state.AwaitingPillar(); id != "" {
		return fmt.Errorf("the master has just taken %s over from Salt's, and is still compiling its pillar; try again", id)
	}
	return nil
}

func resolutionOf(spec *wire.Spec) *target.Resolution {
	r, _ := spec.Resolution.(*target.Resolution)
	return r
}
