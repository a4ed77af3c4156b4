package orchestrate

import (
	"fmt"
	"strconv"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// namedFailures is how many failed children the comment of their step names.
const namedFailures = 3

// notRun is what counts a child that never began.
const notRun = "not run"

// resultOfChildren returns the result of a step whose children have ended. It does not repeat their changes.
func (m *Machine) resultOfChildren(f *fanOut) *requisite.Result {
	counts, changed := map[string]int{}, value.NewList()
	var failures []any
	for index, child := range m.steps[f.First:f.End()] {
		if child == nil || child.Result == nil || child.Result.Status == requisite.Blocked {
			counts[notRun]++
			continue
		}
		status := child.Status()
		counts[status]++
		if child.Result.Changed() {
			changed.Items = append(changed.Items, wire.ConcealOptions(f.items[index]))
		}
		if status == string(requisite.Failed) && counts[status] <= namedFailures {
			failures = append(failures, fmt.Sprintf("\nItem %d, %s: ", index, value.Show(wire.ConcealOptions(f.items[index]))), child.Result.Dict().Get("comment"))
		}
	}
	result := &requisite.Result{Status: statusOfChildren(counts)}
	result.Comment.V = value.Concat(append([]any{countsText(counts, f.Count)}, failures...)...)
	if len(changed.Items) > 0 {
		result.Changes = value.NewDict("changed", changed)
	}
	return result
}

func statusOfChildren(counts map[string]int) requisite.Status {
	has := func(status requisite.Status) bool { return counts[string(status)] > 0 }
	switch {
	case has(requisite.Failed) || has(record.Cancelled) || has(notRun):
		return requisite.Failed
	case has(requisite.WouldChange):
		return requisite.WouldChange
	case has(requisite.Succeeded):
		return requisite.Succeeded
	}
	return requisite.Skipped
}

// countsText returns a sentence such as "Of 3 items: 2 succeeded, 1 failed."
func countsText(counts map[string]int, total int) string {
	text, separator := fmt.Sprintf("Of %d items", total), ": "
	if total == 1 {
		text = "Of 1 item"
	}
	for _, status := range []requisite.Status{requisite.Succeeded, requisite.WouldChange, requisite.Skipped, requisite.Failed, record.Cancelled, notRun} {
		if count := counts[string(status)]; count > 0 {
			text += fmt.Sprintf("%s%d %s", separator, count, status)
			separator = ", "
		}
	}
	return text + "."
}

// itemResults returns what an expression reads as the items of an ended step: one entry for each, in the list's order.
func itemResults(parent *record.Step, steps []*record.Step) *value.List {
	results := value.NewList()
	items, _ := value.Items(parent.Items)
	for index, item := range items {
		entry := value.NewDict("result", false, "changes", value.NewDict(), "comment", "", "status", string(requisite.Blocked))
		if child := steps[parent.FirstChild+index]; child != nil && child.Result != nil {
			entry = child.Result.Dict()
			entry.Set("status", child.Status())
		}
		entry.Set("item", item)
		entry.Set("index", int64(index))
		results.Items = append(results.Items, entry)
	}
	return results
}

// reportWithChildren returns a run's results in Salt's shape, and whether none failed. The children of a step come before it.
func (m *Machine) reportWithChildren() (*value.Dict, bool) {
	if len(m.fanOutOf) == 0 {
		return m.plan.Report(m.results())
	}
	var plan requisite.Plan
	var results []*requisite.Result
	for i, result := range m.results() {
		if f := m.fanOutOf[i]; f != nil {
			for _, child := range m.steps[f.First:f.End()] {
				if child != nil && child.Result != nil {
					plan, results = append(plan, m.reportedChild(child)), append(results, child.Result)
				}
			}
		}
		plan, results = append(plan, m.plan[i]), append(results, result)
	}
	return plan.Report(results)
}

// reportedChild returns a child's place in the plan with an id of its own, and its name filled in.
func (m *Machine) reportedChild(child *record.Step) requisite.Step {
	planned := m.plan[child.Index]
	name := planned.Chunk.Name()
	if _, isSlot := slotBody(name, exprPrefix); isSlot {
		if args, err := m.arguments(child); err == nil {
			name = args.Get("name")
		}
	}
	planned.Chunk.ID.V = value.Concat(planned.Chunk.ID.V, "/", strconv.Itoa(child.Child.Index))
	planned.Chunk.Args = value.NewDict("name", name)
	return planned
}
