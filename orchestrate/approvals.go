package orchestrate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
)

type approvalArgs struct {
	Name         any            `arg:"name" doc:"What is to be approved."`
	Timeout      *time.Duration `arg:"timeout" doc:"How long to wait. Without it there is no limit."`
	Approvers    fn.Names       `arg:"approvers" doc:"Who may answer: users, globs of users, and groups followed by %."`
	NotRequester bool           `arg:"not_requester" doc:"Refuse the approval of whoever asked for the run."`
}

func approvalStep(_ context.Context, s *stepContext, a approvalArgs) (action, error) {
	if len(a.Approvers) == 0 && s.planned.Chunk.Args.Has("approvers") {
		return action{}, errNoApprovers
	}
	act := action{phase: record.ForApproval, timeout: a.Timeout}
	if len(a.Approvers) > 0 || a.NotRequester {
		act.approval = &record.Approval{Approvers: a.Approvers, NotRequester: a.NotRequester}
	}
	return act, nil
}

// noteSkippedApproval notes a step that has ended if it is a skipped approval, or was skipped behind one.
func (m *Machine) noteSkippedApproval(step *record.Step) {
	if step.Result.Status != requisite.Skipped {
		return
	}
	if m.plan[step.Index].Chunk.Function() == "natron.approval" {
		m.skippedApprovals[step.Index] = step.Index
	} else if approval, ok := m.missingApproval(step.Index); ok {
		m.skippedApprovals[step.Index] = approval
	}
}

// missingApproval returns a skipped approval that a step requires, directly or through other steps.
func (m *Machine) missingApproval(i int) (approval int, ok bool) {
	if len(m.skippedApprovals) == 0 {
		return 0, false
	}
	lacksApproval := func(on int) bool { _, ok := m.skippedApprovals[on]; return ok }
	met := func(on int) bool {
		return !lacksApproval(on) && m.steps[on] != nil && m.steps[on].Result != nil && !m.steps[on].Result.Failed()
	}
	for _, need := range m.plan[i].Needs {
		kind, variant, _ := strings.Cut(need.Kind, "_")
		first := slices.IndexFunc(need.On, lacksApproval)
		if (kind == "require" || kind == "watch") && first >= 0 && (variant != "any" || !slices.ContainsFunc(need.On, met)) {
			return m.skippedApprovals[need.On[first]], true
		}
	}
	return 0, false
}

// withoutApproval returns the result of a step that needs an approval for which nobody was asked, and else nil.
func (m *Machine) withoutApproval(i int) *requisite.Result {
	approval, ok := m.missingApproval(i)
	if !ok {
		return nil
	}
	id := value.Show(m.plan[approval].Chunk.ID.V)
	return requisite.Resultf(requisite.Skipped, "Not run, because it requires the approval %s, which was skipped. "+
		"To run also when nobody is asked, write \"when: steps[%s].result\" in place of the requisite.", id, id)
}

// approval is a step that waits for an answer.
type approval struct {
	*record.Step
	id, name, address string
}

// awaitsApproval reports whether a step, which may be nil, waits for an answer.
func awaitsApproval(step *record.Step) bool {
	return step != nil && step.Result == nil && step.Phase == record.ForApproval
}

// approvals returns the steps of a run, and of those nested in it, that wait for approval.
func approvals(s *store.State, run *store.Run) (waiting []approval) {
	parsed := newParsedPlan(run.Record.Plan)
	for _, step := range s.Steps(run) {
		if step == nil || step.Result != nil {
			continue
		}
		if awaitsApproval(step) {
			waiting = append(waiting, approval{step, shown(step.ID.V), shown(parsed.plan[step.PlanIndex()].Chunk.Name()), parsed.addressOf(step)})
		}
		for _, jid := range step.Calls {
			if nested := s.Runs.Get(jid); nested != nil {
				waiting = append(waiting, approvals(s, nested)...)
			}
		}
	}
	return waiting
}

// findApproval returns the one waiting approval that an address, an id or a name means. A run's own come before those of
// nested runs.
func findApproval(s *store.State, run *store.Run, asked string) (jid string, index int, err error) {
	waiting := approvals(s, run)
	if len(waiting) == 0 {
		return "", 0, fmt.Errorf("no step of the run %s waits for approval", run.Record.JID)
	}
	for _, means := range []func(approval) bool{
		func(a approval) bool { return a.address == asked && a.Run == run.Record.JID },
		func(a approval) bool { return a.address == asked || a.id == asked || asked == "" },
		func(a approval) bool { return a.name == asked },
	} {
		matching := slices.DeleteFunc(slices.Clone(waiting), func(a approval) bool { return !means(a) })
		if len(matching) == 1 {
			return matching[0].Run, matching[0].Index, nil
		}
		if len(matching) > 1 {
			break
		}
	}
	choices := make([]string, len(waiting))
	for i, a := range waiting {
		choices[i] = a.Run + " " + a.address
	}
	return "", 0, fmt.Errorf("name one of the steps that wait for approval: %s", strings.Join(choices, ", "))
}
