package orchestrate

import (
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

const (
	itemsInPage = 100
	// itemEnds is how many characters are kept at each end of a long item.
	itemEnds = 100
)

// foundStep is a step of a run that is live or has ended. Index is its place in the plan.
type foundStep struct {
	run   *store.Run
	steps []*record.Step
	head  wire.RunView
	index int
}

func findStep(s *store.State, query wire.StepQuery) (foundStep, error) {
	found := foundStep{run: s.Runs.Get(query.JID)}
	if found.run != nil {
		found.steps = s.Steps(found.run)
	} else if ended := s.EndedRun(query.JID); ended != nil {
		found.run, found.steps, found.head = ended.Run, ended.Steps, headView(s, query.JID, s.RunHeads.Get(query.JID))
	} else {
		return found, unknownRun(s, query.JID)
	}
	before := query.Position
	for i := range found.run.Record.Plan {
		if found.run.Record.Plan[i].Role == requisite.Probe {
			continue
		}
		if before == 0 {
			found.index = i
			return found, nil
		}
		before--
	}
	return found, fmt.Errorf("the run %s has no step at position %d", query.JID, query.Position)
}

// items returns the step's list, which is empty until for_each has given one.
func (f foundStep) items() []any {
	if step := f.steps[f.index]; step != nil && step.Items != nil {
		return step.Items.Items
	}
	return nil
}

// ListItems counts the children of a step with for_each, and returns a page of them. Secrets are masked.
func ListItems(s *store.State, query wire.ItemsQuery) (wire.ItemPage, error) {
	found, err := findStep(s, query.StepQuery)
	if err != nil {
		return wire.ItemPage{}, err
	}
	page, parent, matches := wire.ItemPage{Counts: map[string]int{}}, found.steps[found.index], 0
	for index, item := range found.items() {
		status := childStatus(s, parent, found.steps[parent.FirstChild+index], &found.head)
		page.Counts[status]++
		if query.Status != "" && query.Status != status {
			continue
		}
		matches++
		if matches > query.Skip && len(page.Items) < itemsInPage {
			page.Items = append(page.Items, wire.ItemSummary{Index: index, Item: itemText(item), Status: status})
		}
	}
	return page, nil
}

func itemText(item any) string {
	text := []rune(value.Str(maskedItem(item)))
	if len(text) <= 2*itemEnds {
		return string(text)
	}
	return string(text[:itemEnds]) + "…" + string(text[len(text)-itemEnds:])
}

// ShowItem returns one child of a step with for_each, and reads no other's result. Secrets are masked.
func ShowItem(s *store.State, query wire.ItemQuery) (wire.StepDetail, error) {
	found, err := findStep(s, query.StepQuery)
	if err != nil {
		return wire.StepDetail{}, err
	}
	if query.Index < 0 || query.Index >= len(found.items()) {
		return wire.StepDetail{}, fmt.Errorf("the step at position %d of the run %s has no item %d", query.Position, query.JID, query.Index)
	}
	parsed := newParsedPlan(found.run.Record.Plan)
	return stepDetail(s, childView(s, parsed, found.steps, found.index, query.Index, &found.head)), nil
}
