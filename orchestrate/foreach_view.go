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
	for index := range parent.Items.Items {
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
		if !brief {
			view.Items = append(view.Items, childView(s, parsed, steps, i, index, run))
		}
	}
	if parent.FansOut() {
		view.Status, view.WaitsFor = record.Waiting, waitsFor
		if atWork {
			view.Status = record.Running
		}
	}
	return view
}

// childView returns the view of a child of the step at position i, also of one that has not begun.
func childView(s *store.State, parsed *parsedPlan, steps []*record.Step, i, index int, run *wire.RunView) wire.StepView {
	parent := steps[i]
	child := steps[parent.FirstChild+index]
	if child == nil {
		item := value.Box{V: parent.Items.Items[index]}
		child = &record.Step{Run: parent.Run, Index: parent.FirstChild + index, Child: &record.Child{Parent: i, Index: index, Item: item}}
	}
	view := storedView(s, parsed, child, run)
	view.Status = childStatus(s, parent, child, run)
	return view
}

// childStatus returns how a child stands, which is nil if it has not begun.
func childStatus(s *store.State, parent, child *record.Step, run *wire.RunView) string {
	switch status := liveStatus(s, child); {
	case status != record.NotStarted:
		return status
	case run.Status == record.Cancelled:
		return record.Cancelled
	case run.Ended != 0 || parent.Result != nil && (child == nil || child.Started == 0):
		return string(requisite.Blocked)
	}
	return record.NotStarted
}

func maskedItem(item any) any { return value.Mask(wire.ConcealOptions(item)) }

// storedView returns the view of a stored step, which may be a child.
func storedView(s *store.State, parsed *parsedPlan, step *record.Step, run *wire.RunView) wire.StepView {
	view := stepView(s, parsed, step.PlanIndex(), step, run, false)
	if step.Child != nil {
		view.Address, view.Index = parsed.addressOf(step), step.Index
		view.Item = &wire.ItemView{Index: step.Child.Index, Value: value.Box{V: maskedItem(step.Child.Item.V)}}
	}
	return view
}
