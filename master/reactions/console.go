package reactions

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

const (
	// searchTime is the time after which a search answers with what it has, and with where to go on.
	searchTime = time.Second
	// inspectionTime bounds reading the files of the rules.
	inspectionTime = 10 * time.Second
)

// awaitRules returns the rules in force, which there are only once the writer's loop has begun.
func (s *Service) awaitRules() (*rules.Set, error) {
	return store.Decide(s.store, func(*store.Tx) (*rules.Set, error) { return s.Rules(), nil })
}

// Problems returns what is wrong with the rules and their files.
func (s *Service) Problems(ctx context.Context, _ wire.Nothing) (value.Box, error) {
	if _, err := s.awaitRules(); err != nil {
		return value.Box{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectionTime)
	defer cancel()
	problems, err := s.reactor.Problems(ctx)
	return value.Box{V: value.Mask(problems)}, err
}

// SearchFailures returns a page of the open failures.
func (s *Service) SearchFailures(_ context.Context, asked wire.RuleSearch) (value.Box, error) {
	inForce, err := s.awaitRules()
	search := reactor.FailureSearch{RuleSearch: asked}
	for began := time.Now(); err == nil; {
		err = s.store.View(func(state *store.State) { search.Step(state, inForce) })
		if search.Done || time.Since(began) > searchTime {
			break
		}
	}
	if search.Exhausted {
		search.Before = 0
	}
	return page(search.Rows, search.Before), err
}

// page returns rows, and the Before of the next page. That is 0 if there is none.
func page(rows []any, next uint64) value.Box {
	return value.Box{V: value.Mask(value.NewDict("rows", rows, "next", next))}
}

// RetryOutcome returns how the retry of a failed reaction stands.
func (s *Service) RetryOutcome(_ context.Context, id uint64) (value.Box, error) {
	return store.Decide(s.store, func(tx *store.Tx) (value.Box, error) {
		outcome, err := reactor.RetryOutcome(tx.State, id)
		if err != nil {
			return value.Box{}, err
		}
		return value.Box{V: value.Mask(outcome)}, nil
	})
}
