package orchestrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
)

// fleetArgs are the arguments of the steps that run on minions.
type fleetArgs struct {
	Target        any           `arg:"tgt,required" doc:"Minions to run on."`
	TargetType    string        `arg:"tgt_type" doc:"Type of the target."`
	Timeout       time.Duration `arg:"timeout" doc:"Time within which a minion must start the job."`
	Batch         string        `arg:"batch" doc:"Run on so many minions at a time, or on a percentage."`
	BatchWait     time.Duration `arg:"batch_wait" doc:"Pause before the next minion of a batch."`
	Waves         any           `arg:"waves" doc:"Sizes of whole waves, such as [1, 25%, 100%]. The last is repeated, and a failed wave ends the step."`
	Subset        int           `arg:"subset" doc:"Run on so many of the targets, picked at random."`
	MaxTargets    target.Max    `arg:"max_targets" doc:"Start nothing if more minions match."`
	ExpectMinions bool          `arg:"expect_minions" default:"True" doc:"With False, a minion that does not answer is no failure."`
	FailMinions   fn.Names      `arg:"fail_minions" doc:"Minions whose failure does not count."`
	AllowFail     int           `arg:"allow_fail" doc:"How many other minions may fail."`
	Test          bool          `arg:"test" doc:"Make this step a dry run."`
	SSH           bool          `arg:"ssh" doc:"Run on hosts of the roster, over SSH."`
	Roster        string        `arg:"roster" doc:"Kind of roster, with ssh."`
	Ret           any           `arg:"ret" doc:"Returners to which each minion also gives its result, except in a dry run."`
	RetConfig     any           `arg:"ret_config" doc:"Other set of options for the returners."`
	RetKwargs     *value.Dict   `arg:"ret_kwargs" doc:"Options for the returners."`
	_             fn.Ignores    `arg:"orchestration_jid"`
}

func (a *fleetArgs) action(s *stepContext, kind string, name any, call wire.Call) action {
	spec := wire.Spec{
		Kind: wire.Local, Call: call, Target: value.Box{V: a.Target}, TargetType: a.TargetType, TTL: a.Timeout,
		MaxTargets: int(a.MaxTargets), Batch: a.Batch, BatchWait: a.BatchWait, Subset: a.Subset, Failhard: s.planned.Failhard && a.Batch != "",
	}
	for _, e := range []value.Entry{{Key: "ret", Value: a.Ret}, {Key: "ret_config", Value: a.RetConfig}, {Key: "ret_kwargs", Value: a.RetKwargs}} {
		if value.Truth(e.Value) && !s.test && !a.Test {
			spec.Options = cmp.Or(spec.Options, value.NewDict())
			spec.Options.Put(e)
		}
	}
	given := value.NewDict("arg", call.Args, "kwarg", call.Kwargs, "tgt_type", cmp.Or(a.TargetType, "glob"))
	return action{phase: record.Working, jobs: []wire.Spec{spec}, fleet: a, announce: value.NewDict("type", kind, "tgt", a.Target, "name", name, "args", given)}
}

// summarize goes through a job's verdicts by minion, and returns the step's result without its changes. Failure is given each
// return, and says why it is a failure, or "". Silent is given each other verdict that counts as a failure.
func (a *fleetArgs) summarize(what string, returns []*wire.Return, failure func(*wire.Return) string, silent func(minion string)) *requisite.Result {
	var failed, excused []string
	unanswered := map[string]bool{}
	for _, id := range a.listed() {
		unanswered[id] = true
	}
	note := func(minion, why string, answered bool) {
		if !answered && a.ExpectMinions {
			silent(minion)
		}
		if entry := minion + " (" + why + ")"; a.excuses(minion, answered) {
			excused = append(excused, entry)
		} else {
			failed = append(failed, entry)
		}
	}
	for _, ret := range slices.SortedFunc(slices.Values(returns), func(a, b *wire.Return) int { return cmp.Compare(a.Minion, b.Minion) }) {
		delete(unanswered, ret.Minion)
		if ret.Verdict == NotReached {
			continue
		}
		if ret.Verdict != wire.Returned {
			note(ret.Minion, strings.TrimSuffix(value.Str(value.Mask(ret.Value.V)), "."), false)
		} else if why := failure(ret); why != "" {
			note(ret.Minion, why, true)
		}
	}
	for _, id := range a.listed() {
		if unanswered[id] {
			delete(unanswered, id)
			note(id, "it is not an accepted minion", false)
		}
	}
	status, comment := requisite.Succeeded, what+" succeeded."
	if len(failed) > a.AllowFail {
		status, comment = requisite.Failed, what+" failed on "+strings.Join(failed, ", ")+"."
	} else {
		excused = append(excused, failed...)
	}
	if excused != nil {
		comment += " Tolerated: " + strings.Join(excused, ", ") + "."
	}
	return &requisite.Result{Status: status, Comment: value.Box{V: comment}, Extra: value.NewDict("__jid__", returns[0].JID)}
}

// excuses reports whether a minion's failure is tolerated without counting against allow_fail.
func (a *fleetArgs) excuses(minion string, answered bool) bool {
	return !answered && !a.ExpectMinions || slices.Contains(a.FailMinions, minion)
}

// listed returns the minions that the target names one by one, each of which is to answer.
func (a *fleetArgs) listed() []string {
	if a.TargetType != "list" || a.Subset > 0 {
		return nil
	}
	names, _ := fn.Convert[fn.Names](a.Target) // a target that does not convert started no job
	return names
}

type stateArgs struct {
	Name any `arg:"name" doc:"Any name."`
	fleetArgs
	SLS        []any       `arg:"sls" doc:"SLS files to apply."`
	Highstate  bool        `arg:"highstate" doc:"Apply what the top file assigns."`
	Top        any         `arg:"top" doc:"Apply what this other top file assigns."`
	Saltenv    any         `arg:"saltenv" doc:"Environment of the state tree."`
	Pillarenv  any         `arg:"pillarenv" doc:"Environment of the pillar."`
	Pillar     *value.Dict `arg:"pillar" doc:"Values to merge over each minion's pillar."`
	Exclude    any         `arg:"exclude" doc:"Ids and SLS files to leave out."`
	Queue      bool        `arg:"queue" doc:"Wait for a state run that is under way on a minion."`
	Concurrent bool        `arg:"concurrent" doc:"Run beside other state runs."`
}

func stateStep(_ context.Context, s *stepContext, a stateArgs) (action, error) {
	test := s.test || a.Test
	args := fn.Args{Keywords: value.NewDict()}
	for name, v := range value.NewDict("test", test, "saltenv", a.Saltenv, "pillarenv", a.Pillarenv, "pillar", a.Pillar,
		"exclude", a.Exclude, "queue", a.Queue, "concurrent", a.Concurrent).All() {
		if value.Truth(v) {
			args.Keywords.Set(name, v)
		}
	}
	if !test && s.planned.Chunk.Args.Get("test") == false {
		args.Keywords.Set("test", false) // overrides the minion's own option
	}
	var function string
	switch {
	case a.Highstate:
		function = "state.highstate"
	case value.Truth(a.Top):
		function, args.Positional = "state.top", []any{a.Top}
	case len(a.SLS) > 0:
		var mods value.Builder
		for i, name := range a.SLS {
			if i > 0 {
				mods.WriteString(",")
			}
			mods.Write(name)
		}
		function, args.Positional = "state.sls", []any{mods.Value()}
	default:
		return action{}, errors.New("there is nothing to apply; give sls, top or highstate")
	}
	act := a.action(s, "state", a.Name, wire.CallOf(function, args))
	act.supportsDryRun, act.mayMatchNobody = true, !a.ExpectMinions
	act.failure = func(ret *wire.Return, _ [][]*wire.Return) string { return surveyStates(ret).failure }
	act.judge = func(returns [][]*wire.Return) *requisite.Result {
		shown, pending := value.NewDict(), false
		result := a.summarize("The state run", returns[0], func(ret *wire.Return) string {
			found := surveyStates(ret)
			pending = pending || found.pending
			if found.failure != "" || found.changed {
				shown.Set(ret.Minion, ret.Value.V)
			}
			return found.failure
		}, func(minion string) { shown.Set(minion, false) })
		if shown.Len() > 0 {
			result.Changes = value.NewDict("out", "highstate", "ret", shown)
		}
		if !result.Failed() && test && (pending || result.Changed()) {
			result.Status = requisite.WouldChange
		}
		return result
	}
	return a.route(act)
}

// stateSummary is what the results of a state run come to.
type stateSummary struct {
	failure          string
	changed, pending bool
}

func surveyStates(ret *wire.Return) stateSummary {
	results, ok := ret.Value.V.(*value.Dict)
	if !ok {
		return stateSummary{failure: "no state was run"}
	}
	found := surveyResults(results)
	if found.failure == "" && ret.Code != 0 {
		found.failure = fmt.Sprint("exit code ", ret.Code)
	}
	return found
}

func surveyResults(results *value.Dict) (found stateSummary) {
	for key, v := range results.All() {
		state, _ := v.(*value.Dict)
		switch result := state.Get("result"); {
		case state == nil || result == false:
			found.failure = cmp.Or(found.failure, value.Show(cmp.Or(state.Get("__id__"), key))+" failed")
		case result == nil:
			found.pending = true
		}
		found.changed = found.changed || value.Truth(state.Get("changes"))
	}
	return found
}

type functionArgs struct {
	Name string `arg:"name,required" doc:"Execution function to run."`
	fleetArgs
	Arg          any         `arg:"arg" doc:"Positional arguments."`
	Kwarg        *value.Dict `arg:"kwarg" doc:"Keyword arguments."`
	FailFunction string      `arg:"fail_function" doc:"Execution function that the master calls with each return. A false result fails that minion."`
}

// call returns the call, and the maps from which its keywords were put together.
func (a *functionArgs) call() (wire.Call, []any) {
	words, isList := value.Items(a.Arg)
	if line, ok := a.Arg.(string); ok {
		words = value.Strings(strings.Fields(line)).Items
	} else if !isList && a.Arg != nil {
		words = []any{a.Arg} // marked text is not split
	}
	positional, inArg := yaml.Keywords(words)
	keywords := inArg.Clone()
	keywords.Update(a.Kwarg)
	return wire.CallOf(a.Name, fn.Args{Positional: positional, Keywords: keywords}), []any{inArg, a.Kwarg}
}

// stepValue returns what a step keeps of a return. Later steps can use a private one, and readers of the run see it masked.
func stepValue(call wire.Call, ret *wire.Return) any {
	if call.Private() && !ret.Raised {
		return value.MarkValues(ret.Value.V)
	}
	return ret.Value.V
}

// functionFailure says why a function's return is a failure, or "", given the verdicts of all of its step's jobs.
func functionFailure(ret *wire.Return, returns [][]*wire.Return) string {
	switch {
	case ret.Code != 0:
		return fmt.Sprint("exit code ", ret.Code)
	case ret.Value.V == false:
		return "it returned False"
	case len(returns) > 1:
		return failReason(returns[1][0], ret.Minion)
	}
	return ""
}

func functionStep(_ context.Context, s *stepContext, a functionArgs) (action, error) {
	if a.Test {
		return action{result: wouldRun(s.planned)}, nil
	}
	call, written := a.call()
	act := a.action(s, "function", a.Name, call)
	act.requests = []request{{act.jobs[0], written}}
	act.failure = functionFailure
	if a.FailFunction != "" {
		act.review = func(returns []*wire.Return) wire.Spec {
			return s.taskSpec(failFunction, []any{a.FailFunction, returns[0].JID}, nil)
		}
	}
	act.judge = func(returns [][]*wire.Return) *requisite.Result {
		byMinion, verdicts := value.NewDict(), returns[0]
		result := a.summarize(a.Name, verdicts, func(ret *wire.Return) string {
			byMinion.Set(ret.Minion, stepValue(call, ret))
			return functionFailure(ret, returns)
		}, func(minion string) { byMinion.Set(minion, false) })
		if byMinion.Len() > 0 {
			result.Changes = value.NewDict("ret", byMinion)
		} else if !slices.ContainsFunc(verdicts, func(ret *wire.Return) bool { return ret.Verdict != wire.Expired }) {
			result.Status, result.Comment.V = requisite.Failed, a.Name+" started on no minion."
		}
		return result
	}
	return a.route(act)
}
