package orchestrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// RetryRunner is the runner that makes an ended run live again.
const RetryRunner = "orch.retry"

// Begins reports whether a job is the call of a runner that begins a run.
func Begins(spec *wire.Spec) bool {
	return spec.Kind == wire.Runner &&
		slices.Contains([]string{"state.orchestrate", "state.orch", "state.sls", "state.orchestrate_single", "state.orchestrate_high"}, spec.Call.Fun)
}

// RunnerArgs are the arguments of a call of a runner or a wheel function.
type RunnerArgs struct {
	Name  string      `arg:"name,required" doc:"Function to run."`
	Arg   []any       `arg:"arg" doc:"Positional arguments."`
	Kwarg *value.Dict `arg:"kwarg" doc:"Keyword arguments."`
	Rest  *value.Dict `arg:"**" doc:"Further keyword arguments."`
}

// Call returns the call that the arguments describe.
func (a RunnerArgs) Call() wire.Call {
	positional, keywords := yaml.Keywords(a.Arg)
	keywords.Update(a.Kwarg)
	keywords.Update(a.Rest)
	return wire.CallOf(a.Name, fn.Args{Positional: positional, Keywords: keywords}).Concealed()
}

func (a RunnerArgs) request(kind wire.Kind) request {
	_, inArg := yaml.Keywords(a.Arg)
	return request{wire.Spec{Kind: kind, Call: a.Call()}, []any{inArg, a.Kwarg, a.Rest}}
}

func masterStep(kind wire.Kind) func(context.Context, *stepContext, RunnerArgs) (action, error) {
	return func(_ context.Context, s *stepContext, a RunnerArgs) (action, error) {
		a.Rest.Delete("full_return")
		asked := a.request(kind)
		spec := asked.spec
		return s.dryRunCloud(action{
			phase: record.Working, jobs: []wire.Spec{spec}, requests: []request{asked}, supportsDryRun: Begins(&spec),
			announce: value.NewDict("type", string(kind), "name", a.Name, "args", spec.Call.Args, "kwargs", spec.Call.Kwargs),
			judge: func(returns [][]*wire.Return) *requisite.Result {
				ret := returns[0][0]
				status := callStatus(ret)
				result := requisite.Resultf(status, "The %s function %s %s.", kind, a.Name, outcomes[status])
				if ret.Raised {
					result.Comment.V = value.Concat(result.Comment.V, " ", ret.Value.V)
				} else if status == requisite.Failed {
					result.Comment.V = value.Concat(result.Comment.V, nestedFault(ret.Value.V))
				}
				result.Changes, result.Extra = value.NewDict("return", stepValue(spec.Call, ret)), value.NewDict("__jid__", ret.JID)
				return result
			},
		}), nil
	}
}

var outcomes = map[requisite.Status]string{
	requisite.Succeeded: "succeeded", requisite.Failed: "failed", requisite.WouldChange: "would make changes",
}

// callStatus judges the verdict of a runner or a wheel function.
func callStatus(ret *wire.Return) requisite.Status {
	result, _ := ret.Value.V.(*value.Dict)
	if ret.Code != 0 || result.Has("Error") {
		return requisite.Failed
	}
	for _, results := range nestedResults(result).All() {
		if steps, _ := results.(*value.Dict); surveyResults(steps).pending {
			return requisite.WouldChange
		}
	}
	return requisite.Succeeded
}

// nestedResults returns the data of a run's report, or nil for any other result.
func nestedResults(result any) *value.Dict {
	if report, _ := result.(*value.Dict); report.Get("outputter") == "highstate" {
		return report.Dict("data")
	}
	return nil
}

type parallelArgs struct {
	Name    any `arg:"name" doc:"Any name."`
	Runners any `arg:"runners,required" doc:"Calls by id, each with name, arg and kwarg. The name defaults to the id."`
}

func parallelStep(_ context.Context, _ *stepContext, a parallelArgs) (action, error) {
	calls, ok := value.Repack(a.Runners)
	if _, isText := value.String(a.Runners); isText {
		calls = value.NewDict(a.Runners, nil)
	} else if !ok || calls.Len() == 0 {
		return action{}, fmt.Errorf("runners is %s, want a map of calls", value.Show(a.Runners))
	}
	act := action{phase: record.Working, supportsDryRun: true}
	for id, written := range calls.All() {
		given, ok := value.Repack(written)
		if !ok && written != nil {
			return action{}, fmt.Errorf("the runner %s is %s, want a list of name, arg and kwarg", value.Show(id), value.Show(written))
		}
		keywords := value.NewDict("name", id)
		keywords.Update(given)
		call, err := fn.Bind[RunnerArgs](fn.Args{Keywords: keywords})
		if err != nil {
			return action{}, fmt.Errorf("the runner %s: %w", value.Show(id), err)
		}
		asked := call.request(wire.Runner)
		act.jobs = append(act.jobs, asked.spec)
		act.requests = append(act.requests, asked)
		act.supportsDryRun = act.supportsDryRun && Begins(&asked.spec)
	}
	act.judge = func(returns [][]*wire.Return) *requisite.Result { return judgeParallel(calls.Keys(), returns) }
	return act, nil
}

func judgeParallel(ids []any, returns [][]*wire.Return) *requisite.Result {
	result := requisite.Resultf(requisite.Succeeded, "Every runner succeeded.")
	whole, changes, allRuns := value.NewDict(), value.NewDict(), true
	var failed []string
	var faults value.Builder
	for j, id := range ids {
		ret := returns[j][0]
		switch status := callStatus(ret); status {
		case requisite.Failed:
			failed = append(failed, value.Show(id))
			if fault := nestedFault(ret.Value.V); fault != "" {
				faults.Write(value.Concat("\n", value.Show(id), ":", fault))
			}
		case requisite.WouldChange:
			result = requisite.Resultf(status, "The runners would make changes.")
		default:
		}
		whole.Set(id, ret.Value.V)
		data := nestedResults(ret.Value.V)
		if found := changesIn(data); found.Len() > 0 {
			changes.Set(id, found)
		}
		allRuns = allRuns && data != nil
	}
	if failed != nil {
		result = requisite.Resultf(requisite.Failed, "These runners failed: %s.", strings.Join(failed, ", "))
		result.Comment.V = value.Concat(result.Comment.V, faults.Value())
	}
	result.Changes = changes
	if !allRuns {
		result.Changes = value.NewDict("ret", whole)
	}
	return result
}

// changesIn reduces a tree of results to their changes.
func changesIn(tree *value.Dict) *value.Dict {
	if changes := tree.Dict("changes"); changes.Get("out") == "highstate" {
		return changes.Dict("ret")
	} else if tree.Has("changes") {
		return changes
	}
	found := value.NewDict()
	for key := range tree.All() {
		if below := changesIn(tree.Dict(key)); below.Len() > 0 {
			found.Set(key, below)
		}
	}
	return found
}
