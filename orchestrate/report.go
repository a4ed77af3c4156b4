package orchestrate

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// ResultEvent returns the event that an ended step's fire_event asks for, or nil.
func (m *Machine) ResultEvent(i int, masterID string) *record.Event {
	if m.dry(i) {
		return nil
	}
	tag, data := m.plan[i].ResultEvent(m.run.JID, masterID, m.steps[i].Result, i)
	if data == nil || wire.CheckTag(tag) != nil {
		return nil
	}
	return &record.Event{Name: tag, Fields: data}
}

// Report returns the status of a run that has ended, and the outcome of its job. The notes stand in for the results if no
// step has one. The warnings are added to those of the plan.
func (m *Machine) Report(masterID string, cancelled bool, notes []string, warnings ...string) (status string, outcome fn.Outcome) {
	results, ok := m.reportWithChildren()
	status, code := record.RunSucceeded, 0
	warnings = slices.Concat(m.run.Warnings, warnings)
	overdue := m.stop != nil && m.stop.Overdue
	if overdue {
		warnings = append(warnings, overdueNote(m.run))
	}
	switch {
	case cancelled:
		status, code = record.Cancelled, 1
	case !ok || overdue || m.run.Refusal != nil:
		status, code = record.RunFailed, 1
	}
	var report any = results
	if notes != nil && results.Len() == 0 {
		report = value.Strings(notes)
	} else if warnings != nil && results.Len() > 0 {
		first := results.Dict(results.Keys()[0])
		own, _ := value.Items(first.Get("warnings"))
		first.Set("warnings", value.NewList(append(value.Strings(warnings).Items, own...)...))
	}
	report = value.NewDict(masterID, report)
	if !m.run.Bare {
		report = value.NewDict("data", report, "outputter", "highstate", "retcode", code)
	}
	if err := value.Storable(report); err != nil {
		report = fmt.Sprintf("The run %s, and its results cannot be returned: %v. See natron orch show %s.", status, err, m.run.JID)
	}
	return status, fn.Outcome{Result: report, Code: code}
}

// notesOf says why a run has no plan or broke off or ran out of time, who cancelled it, or what its plan may lack.
func notesOf(run *store.Run) []string {
	if run.Error != "" {
		return []string{run.Error}
	}
	if run.Cancel != nil {
		return []string{"The run was cancelled by " + run.Cancel.User + "."}
	}
	if run.Overdue {
		return []string{overdueNote(run.Record)}
	}
	return slices.Concat(run.Record.Refusal, run.Record.Warnings)
}
