package orchestrate

import (
	"strconv"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// addressOf returns what a command calls a stored step. For a child that is its parent's address, a slash and its index.
func (s *parsedPlan) addressOf(step *record.Step) string {
	if step.Child == nil {
		return s.address(step.Index)
	}
	return s.address(step.Child.Parent) + "/" + strconv.Itoa(step.Child.Index)
}

// viewOf returns the view of the step at a position of the plan, with its children. A brief one only counts those.
func viewOf(s *store.State, parsed *parsedPlan, i int, steps []*record.Step, run *wire.RunView, brief bool) wire.StepView {
	view, parent := stepView(s, parsed, i, steps[i], run, brief), steps[i]
	if parent == nil || parent.Items == nil {
		return view
	}
	view.ItemCount = len(parent.Items.Items)
	atWork, waitsFor := false, ""
	for index, item := range parent.Items.Items {
		child := steps[parent.FirstChild+index]
		switch status := liveStatus(s, child); {
		case status == record.Running:
			atWork = true
		case status == record.Waiting:
			if waitsFor != string(record.ForApproval) && child.Status() == record.Waiting {
				waitsFor = string(child.Phase)
			}
		case status != record.NotStarted:
			view.ItemsEnded++
		}
		if brief {
			continue
		}
		if child == nil {
			child = &record.Step{Run: parent.Run, Index: parent.FirstChild + index, Child: &record.Child{Parent: i, Index: index, Item: value.Box{V: item}}}
		}
		shown := storedView(s, parsed, child, run)
		if child.Started == 0 && parent.Result != nil && shown.Status == record.NotStarted {
			shown.Status = string(requisite.Blocked)
		}
		view.Items = append(view.Items, shown)
	}
	if parent.FansOut() {
		view.Status, view.WaitsFor = record.Waiting, waitsFor
		if atWork {
			view.Status = record.Running
		}
	}
	return view
}

// storedView returns the view of a stored step, which may be a child.
func storedView(s *store.State, parsed *parsedPlan, step *record.Step, run *wire.RunView) wire.StepView {
	view := stepView(s, parsed, step.PlanIndex(), step, run, false)
	if step.Child != nil {
		view.Address, view.Index = parsed.addressOf(step), step.Index
		view.Item = &wire.ItemView{Index: step.Child.Index, Value: value.Box{V: value.Mask(wire.ConcealOptions(step.Child.Item.V))}}
	}
	return view
}
