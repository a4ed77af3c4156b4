package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// RetryRequest asks for an ended run to go on.
type RetryRequest struct {
	// JID is the run, and Job the job that its new end answers.
	JID, Job, User string
	// From names the first step that runs again, with all after it. FailedOnly repeats no step for a rollback's sake.
	From       string
	FailedOnly bool
	// ReadOnly reports whether an execution function is known to change nothing.
	ReadOnly func(function string) bool
}

// Retry makes a failed or cancelled run live again.
func Retry(tx *store.Tx, cause record.Cause, request RetryRequest) error {
	jid := request.JID
	ended := tx.EndedRun(jid)
	switch {
	case request.From != "" && request.FailedOnly:
		return errors.New("give either a step to begin from or failed-only, not both")
	case tx.Runs.Get(jid) != nil || rendering(tx.State, jid) != nil:
		return fmt.Errorf("the run %s has not ended", jid)
	case ended == nil:
		return unknownRun(tx.State, jid)
	case tx.RunHeads.Get(jid).Status == record.RunSucceeded:
		return fmt.Errorf("the run %s succeeded, so there is nothing to retry", jid)
	case len(ended.Steps) == 0:
		return fmt.Errorf("the run %s never had a plan; start the orchestration again", jid)
	}
	plan, err := planRetry(tx.State, ended, request.From, request.FailedOnly)
	if err != nil {
		return err
	}
	rerun := &record.Rerun{JID: jid, Job: request.Job, User: request.User, Confirmed: request.From != "" || request.FailedOnly}
	if !rerun.Confirmed && !ended.Run.Record.Test {
		if err := plan.checkRollbacks(tx.State, request.ReadOnly); err != nil {
			return err
		}
	}
	for i, step := range ended.Steps {
		if plan.kept[i] {
			rerun.Keep = append(rerun.Keep, i)
			continue
		}
		if step == nil {
			continue
		}
		if live := slices.IndexFunc(step.Calls, func(call string) bool { return tx.Runs.Get(call) != nil }); live >= 0 {
			return fmt.Errorf("the nested run %s is being retried by itself; wait for its end", step.Calls[live])
		}
		if (step.Calls != nil || step.Items != nil) && plan.fresh[i] {
			rerun.Fresh = append(rerun.Fresh, i)
		}
	}
	tx.Append(cause, rerun)
	return nil
}

// retryPlan says what a retry does with each step of an ended run.
type retryPlan struct {
	*parsedPlan
	steps []*record.Step
	// kept steps keep their results. The others are decided again, and a fresh one also starts its nested runs anew.
	kept, fresh []bool
	// handlers ran in answer to a failure, as a rollback does, or follow from a step that did. Those that are declared
	// say what they undo, or follow from one that does.
	handlers, declared []bool
}

func planRetry(s *store.State, ended *store.EndedRun, from string, failedOnly bool) (*retryPlan, error) {
	count := len(ended.Steps)
	p := &retryPlan{
		parsedPlan: newParsedPlan(ended.Run.Record.Plan), steps: ended.Steps,
		kept: make([]bool, count), fresh: make([]bool, count), handlers: make([]bool, count), declared: make([]bool, count),
	}
	first, err := p.firstRepeated(from)
	if err != nil {
		return nil, err
	}
	repeated := make([]bool, count)
	for i := range p.plan {
		p.classify(i)
		if o, _ := p.optionsOf(i); ran(p.steps[i]) && !failedOnly {
			for _, undone := range o.undoes {
				repeated[undone] = true
			}
		}
	}
	for i, step := range p.steps {
		repeated[i] = i < len(p.plan) && (repeated[i] || i >= first || p.reactsTo(i, repeated))
		p.kept[i] = succeeded(step) && !p.handlers[i] && !repeated[i]
		p.fresh[i] = repeated[i] || succeeded(step) || failedAfterItsRun(s, step)
	}
	p.planChildren()
	return p, nil
}

// firstRepeated returns the position of the step that from names, or the plan's length for "".
func (p *retryPlan) firstRepeated(from string) (int, error) {
	if from == "" {
		return len(p.plan), nil
	}
	var known []string
	for i := range p.plan {
		if from == p.address(i) || from == shown(p.plan[i].Chunk.ID.V) {
			return i, nil
		}
		known = append(known, p.address(i))
	}
	return 0, fmt.Errorf("the run has no step %q%s", from, source.Suggest(from, known))
}

func succeeded(step *record.Step) bool {
	status := requisite.Status(step.Status())
	return status == requisite.Succeeded || status == requisite.WouldChange
}

// ran reports whether a step began its work, whatever came of it. The step may be nil.
func ran(step *record.Step) bool {
	return step != nil && step.Attempt > 0 && step.Status() != string(requisite.Skipped)
}

// failedAfterItsRun reports whether a step failed although its one nested run succeeded, as by check_cmd. A nested run that
// succeeded only in a retry of its own does not count.
func failedAfterItsRun(s *store.State, step *record.Step) bool {
	if step == nil || len(step.Calls) != 1 {
		return false
	}
	nested := s.EndedRun(step.Calls[0])
	return nested != nil && s.RunHeads.Get(step.Calls[0]).Status == record.RunSucceeded && slices.Contains(step.Jobs, nested.Run.Job)
}

func hasOnfail(step *requisite.Step) bool {
	return slices.ContainsFunc(step.Needs, func(need requisite.Need) bool { return strings.HasPrefix(need.Kind, "onfail") })
}

// classify works out whether step i is a handler, once that is known of the steps before it.
func (p *retryPlan) classify(i int) {
	if !ran(p.steps[i]) && !succeeded(p.steps[i]) {
		return
	}
	failed := func(on int) bool {
		return p.steps[on] != nil && p.steps[on].Result != nil && p.steps[on].Result.Failed()
	}
	o, _ := p.optionsOf(i)
	p.handlers[i] = hasOnfail(&p.plan[i]) || isAlways(&p.plan[i]) || slices.ContainsFunc(o.reads, failed)
	p.declared[i] = o.undoes != nil || p.plan[i].Role == requisite.Listener // a listener takes nothing back
	follow := func(earlier []int) {
		for _, on := range earlier {
			p.handlers[i] = p.handlers[i] || p.handlers[on]
			p.declared[i] = p.declared[i] || p.declared[on]
		}
	}
	follow(o.reads)
	for _, need := range p.plan[i].Needs {
		follow(need.On)
		p.handlers[i] = p.handlers[i] || need.Kind == "listen" && slices.ContainsFunc(need.On, failed)
	}
}

// reactsTo reports whether step i acts on the changes or the result of one of some steps.
func (p *retryPlan) reactsTo(i int, steps []bool) bool {
	among := func(on int) bool { return steps[on] }
	o, _ := p.optionsOf(i)
	return slices.ContainsFunc(o.reads, among) || slices.ContainsFunc(p.plan[i].Needs, func(need requisite.Need) bool {
		return !strings.HasPrefix(need.Kind, "require") && slices.ContainsFunc(need.On, among)
	})
}

// minionWork is one step's work on one minion.
type minionWork struct {
	// step is the step of the outermost run.
	step    string
	started int64
}

// rollbackCheck gathers, by minion, the first kept step that changed it and the last undeclared handler that ran on it.
type rollbackCheck struct {
	state            *store.State
	readOnly         func(string) bool
	changed, handled map[string]minionWork
}

// checkRollbacks refuses a retry that would keep, as done, a step that a handler may have undone.
func (p *retryPlan) checkRollbacks(s *store.State, readOnly func(string) bool) error {
	c := &rollbackCheck{state: s, readOnly: readOnly, changed: map[string]minionWork{}, handled: map[string]minionWork{}}
	c.addRun(p, "")
	var first, handler minionWork
	var where string
	for _, minion := range slices.Sorted(maps.Keys(c.handled)) {
		change, ok := c.changed[minion]
		if ok && change.started <= c.handled[minion].started && (where == "" || change.started < first.started) {
			first, handler, where = change, c.handled[minion], minion
		}
	}
	if where == "" {
		return nil
	}
	return fmt.Errorf("the step %s ran on %s after a failure, and may have undone the step %s, whose result a retry would keep; "+
		"retry with --from %[3]s to run that again, or with --failed-only to keep it (from= and failed_only= for the runner and the API), "+
		"and give the handler \"undoes: [ID]\" for later runs", handler.step, where, first.step)
}

// addRun adds a run that is to be retried. Outer is the step of the outermost run that nests it, or "".
func (c *rollbackCheck) addRun(p *retryPlan, outer string) {
	for i, step := range p.steps {
		if !ran(step) {
			continue
		}
		v := minionWork{cmp.Or(outer, p.address(step.PlanIndex())), step.Started}
		switch {
		case p.kept[i]:
			for _, minion := range c.minions(&p.plan[step.PlanIndex()], step, true) {
				if earlier, ok := c.changed[minion]; !ok || v.started < earlier.started {
					c.changed[minion] = v
				}
			}
		case p.handlers[i] && !p.declared[i]:
			for _, minion := range c.minions(&p.plan[step.PlanIndex()], step, false) {
				if v.started >= c.handled[minion].started {
					c.handled[minion] = v
				}
			}
		case !p.fresh[i]:
			for _, nested := range c.nested(step) {
				inner, _ := planRetry(c.state, nested, "", false) // it fails only for a step to begin from
				c.addRun(inner, v.step)
			}
		}
	}
}

func (c *rollbackCheck) nested(step *record.Step) (runs []*store.EndedRun) {
	for _, jid := range step.Calls {
		if run := c.state.EndedRun(jid); run != nil {
			runs = append(runs, run)
		}
	}
	return runs
}

// minions returns those on which a step ran something that can make changes, or only those that it may have changed.
func (c *rollbackCheck) minions(planned *requisite.Step, step *record.Step, changedOnly bool) (minions []string) {
	for _, run := range c.nested(step) {
		for _, inner := range run.Steps {
			if ran(inner) {
				minions = append(minions, c.minions(&run.Run.Record.Plan[inner.PlanIndex()], inner, changedOnly)...)
			}
		}
	}
	function := planned.Chunk.Function()
	if function != "salt.state" && (function != "salt.function" || c.readOnly(value.Str(planned.Chunk.Name()))) {
		return minions
	}
	if step.Result != nil {
		for minion, result := range step.Result.Changes.Dict("ret").All() {
			if result != false {
				minions = append(minions, value.Str(minion))
			}
		}
	}
	for _, jid := range step.Jobs {
		if job := c.state.Job(jid); job != nil && !changedOnly && job.Record.Spec.Kind == wire.Local {
			minions = append(minions, slices.DeleteFunc(slices.Clone(job.Record.Minions), func(id string) bool { return job.Missing[id] == wire.Expired })...)
		}
	}
	return minions
}

// call is what one of a step's jobs comes to in a retried run.
type call struct {
	// spec is the job to start, unless done names an earlier one whose result stands.
	spec wire.Spec
	done string
	// first is the job that first made the call, or "" if this one does.
	first string
}

// resumed returns what takes the place of a runner's call in a retried run, given the job that first made it. A nested run
// is retried, unless it has succeeded. Another call stands if it succeeded beside others.
func resumed(s *store.State, run *store.Run, spec wire.Spec, first string, alone bool) call {
	job := s.Job(first)
	if job == nil || spec.Kind != wire.Runner || !SameJob(job.Record.Spec, spec) {
		return call{spec: spec}
	}
	nested := s.EndedRun(first)
	switch {
	case nested != nil && s.RunHeads.Get(first).Status == record.RunSucceeded:
		return call{done: nested.Run.Job, first: first}
	case nested != nil && len(nested.Steps) > 0, s.Runs.Get(first) != nil:
		args := fn.Call(first)
		if run.Confirmed {
			args = args.With("failed_only", true)
		}
		return call{spec: wire.Spec{Kind: wire.Runner, Call: wire.CallOf(RetryRunner, args), User: spec.User}, first: first}
	case alone || s.Jobs.Get(first) != nil || callStatus(returnsOf(s, first, nil)[0]) == requisite.Failed:
		return call{spec: spec}
	}
	return call{done: first, first: first}
}
