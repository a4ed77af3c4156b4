package views

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// ListItems counts the children of a step with for_each, and returns a page of them.
func (s *Service) ListItems(_ context.Context, query wire.ItemsQuery) (page wire.ItemPage, err error) {
	stopped := s.store.View(func(state *store.State) { page, err = orchestrate.ListItems(state, query) })
	return page, errors.Join(stopped, err)
}

// ShowItem returns one child of a step with for_each.
func (s *Service) ShowItem(_ context.Context, query wire.ItemQuery) (child wire.StepDetail, err error) {
	stopped := s.store.View(func(state *store.State) { child, err = orchestrate.ShowItem(state, query) })
	return child, errors.Join(stopped, err)
}
