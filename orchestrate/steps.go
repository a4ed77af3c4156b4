package orchestrate

import (
	"context"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// action is what one attempt of a step does: it has a result at once, waits, or starts jobs and judges their verdicts.
type action struct {
	result  *requisite.Result
	phase   record.Phase
	timeout *time.Duration
	// approval is set if not everybody may answer.
	approval *record.Approval
	jobs     []wire.Spec
	// requests are those of the jobs whose arguments the step passes on.
	requests []request
	// review, if set, returns a further job to run on the verdicts of the first. Its verdict comes last in judge's.
	review func(returns []*wire.Return) wire.Spec
	judge  func(returns [][]*wire.Return) *requisite.Result
	// fleet holds the arguments of a step on minions, and failure says why one of its returns is a failure, or "".
	fleet   *fleetArgs
	failure func(ret *wire.Return, returns [][]*wire.Return) string
	// supportsDryRun is set if the jobs themselves honour a dry run. No others are started in one.
	supportsDryRun bool
	mayMatchNobody bool
	announce       *value.Dict
	warnings       []string
}

// stepContext is what the function of a step is given.
type stepContext struct {
	*Machine
	planned *requisite.Step
	test    bool
}

// Steps are the functions that only an orchestration has. Each describes an action, and does nothing.
var Steps = fn.NewTable([]*fn.Func[*stepContext]{
	fn.New("salt.state", "Apply states on minions.", stateStep),
	fn.New("salt.function", "Run an execution function on minions.", functionStep),
	fn.New("salt.runner", "Run a runner on the master.", masterStep(wire.Runner)),
	fn.New("salt.wheel", "Run a wheel function on the master.", masterStep(wire.Wheel)),
	fn.New("salt.parallel_runners", "Run several runners side by side.", parallelStep),
	fn.New("salt.wait_for_event", "Wait until each of some ids has sent an event.", waitStep),
	fn.New("natron.approval", "Wait until somebody approves or denies.", approvalStep),
	fn.New(assertFunction, "Fail unless an expression is true.", assertStep),
})

func isOwn(step *requisite.Step) bool {
	return step.Chunk.State == "salt" || step.Chunk.State == "natron"
}

var (
	guards = []string{"onlyif", "unless", "creates"}
	// common names the other arguments that every state takes, and that are not for its function.
	common = []string{"cmd_opts_exclude", "check_cmd", "fire_event", "reload_modules", "force_reload_modules", "reload_grains", "reload_pillar", "aggregate"}
)

func needsPreparing(args *value.Dict) bool {
	return slices.ContainsFunc(guards, func(name string) bool { return args.Has(name) }) || slotsIn(args, saltPrefix) != nil
}

func (m *Machine) action(step *record.Step) action {
	i := step.Index
	planned := &m.plan[i]
	args, err := m.arguments(step)
	if err != nil {
		return action{result: m.failure(i, err)}
	}
	if !isOwn(planned) {
		return m.stateOnMaster(step, args)
	}
	act, err := m.describe(&stepContext{m, planned, m.dry(i)}, args)
	switch {
	case err != nil:
		act.result = m.failure(i, err)
	case m.dry(i) && !act.supportsDryRun:
		act.result = wouldRun(planned)
	}
	return act
}

// workingAction is action for a step whose jobs have ended.
func (m *Machine) workingAction(step *record.Step) action {
	if act := m.working[step.Index]; act != nil {
		return *act
	}
	return m.action(step)
}

func wouldRun(step *requisite.Step) *requisite.Result {
	return requisite.Resultf(requisite.WouldChange, "%s %s would run.", step.Chunk.Function(), value.Show(step.Chunk.Name()))
}

func (m *Machine) describe(s *stepContext, args *value.Dict) (action, error) {
	chunk := &s.planned.Chunk
	f, err := Steps.Find(chunk.Function())
	if err != nil {
		return action{}, err
	}
	if err := checkWaves(f.Name, args); err != nil {
		return action{}, err
	}
	own := value.DictFor(args.Len())
	for _, e := range args.Entries() {
		if name := value.Str(e.Key); !slices.Contains(guards, name) && !slices.Contains(common, name) {
			own.Put(e)
		}
	}
	var warnings []string
	described, err := f.Call(context.Background(), s, fn.Args{Keywords: own, Warn: func(message string) {
		warnings = append(warnings, chunk.Origin.Errorf("%s: %s", f.Name, message).Error())
	}})
	act, _ := described.(action)
	act.warnings = warnings
	for j := range act.jobs {
		act.jobs[j].User = m.run.User
	}
	return act, err
}

func (a action) warn(result *requisite.Result) *requisite.Result {
	for _, warning := range a.warnings {
		result.Warn(warning)
	}
	return result
}

// stateOnMaster is the action of an ordinary state.
func (m *Machine) stateOnMaster(step *record.Step, args *value.Dict) action {
	var changed []any
	for _, on := range m.order.ChangedWatches(step.PlanIndex()) {
		changed = append(changed, int64(on))
	}
	return action{
		phase: record.Working, jobs: []wire.Spec{m.taskSpec(applyFunction, append([]any{step.Watched}, changed...), args)},
		judge: func(returns [][]*wire.Return) *requisite.Result {
			result := unpackResult(returns[0][0])
			// The repetition finds nothing to do if the first try got that far, and what watches it is still to act.
			if packed, _ := returns[0][0].Value.V.(*value.Dict); packed.Get("again") == true && !result.Changed() && m.order.TriggersOthers(step.PlanIndex()) {
				result.Changes = value.NewDict("unknown", "The master stopped while this state ran, and it may have made changes by then.")
			}
			return result
		},
	}
}
