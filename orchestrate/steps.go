package orchestrate

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/internal/yaml"
)

// action is what a step does: it has a result at once, waits for events, or starts jobs and judges their verdicts.
type action struct {
	result *requisite.Result
	wait   *wait
	jobs   []wire.Spec
	judge  func(returns [][]*wire.Return) *requisite.Result
}

// Steps are the functions of the "salt" state module. Each only describes an action.
var Steps = fn.NewTable([]*fn.Func[*record.Run]{
	fn.New("salt.function", "Run an execution function on minions.", functionStep),
	fn.New("salt.runner", "Run a runner on the master.", runnerStep),
	fn.New("salt.wait_for_event", "Wait until each of some ids has sent an event.", waitStep),
})

func (m *Machine) action(i int) action {
	chunk := &m.run.Plan[i].Chunk
	f, err := Steps.Find(chunk.Function())
	var described any
	if err == nil {
		described, err = f.Call(context.Background(), m.run, fn.Args{Keywords: chunk.Args})
	}
	if err != nil {
		return action{result: requisite.Resultf(requisite.Failed, "%v", chunk.Origin.Errorf("%w", err))}
	}
	if m.run.Test {
		return action{result: requisite.Resultf(requisite.WouldChange, "%s %s would run.", chunk.Function(), value.Show(chunk.Name()))}
	}
	return described.(action)
}

type functionArgs struct {
	Name       string        `arg:"name,required" doc:"Execution function to run."`
	Target     any           `arg:"tgt,required" doc:"Minions to run it on."`
	TargetType string        `arg:"tgt_type" doc:"Type of the target."`
	Arg        []any         `arg:"arg" doc:"Positional arguments."`
	Kwarg      *value.Dict   `arg:"kwarg" doc:"Keyword arguments."`
	Timeout    time.Duration `arg:"timeout" doc:"Time within which a minion must start the job."`
}

func functionStep(_ context.Context, run *record.Run, a functionArgs) (action, error) {
	positional, keywords := yaml.Keywords(a.Arg)
	keywords.Update(a.Kwarg)
	spec := wire.Spec{
		Kind: wire.Local, Call: wire.CallOf(a.Name, fn.Args{Positional: positional, Keywords: keywords}), User: run.User,
		Target: value.Box{V: a.Target}, TargetType: a.TargetType, TTL: a.Timeout,
	}
	return action{jobs: []wire.Spec{spec}, judge: func(returns [][]*wire.Return) *requisite.Result {
		byMinion := value.NewDict()
		var failed []string
		for _, ret := range slices.SortedFunc(slices.Values(returns[0]), func(a, b *wire.Return) int { return cmp.Compare(a.Minion, b.Minion) }) {
			if byMinion.Set(ret.Minion, ret.Value.V); ret.Code != 0 || ret.Value.V == false {
				failed = append(failed, ret.Minion)
			}
		}
		result := requisite.Resultf(requisite.Succeeded, "%s succeeded on every target.", a.Name)
		if failed != nil {
			result = requisite.Resultf(requisite.Failed, "%s failed on %s.", a.Name, strings.Join(failed, ", "))
		}
		result.Changes, result.Extra = value.NewDict("ret", byMinion), value.NewDict("__jid__", returns[0][0].JID)
		return result
	}}, nil
}

type runnerArgs struct {
	Name  string      `arg:"name,required" doc:"Runner to run."`
	Arg   []any       `arg:"arg" doc:"Positional arguments."`
	Kwarg *value.Dict `arg:"kwarg" doc:"Keyword arguments."`
	Rest  *value.Dict `arg:"**" doc:"Further keyword arguments."`
}

func runnerStep(_ context.Context, run *record.Run, a runnerArgs) (action, error) {
	a.Rest.Update(a.Kwarg)
	spec := wire.Spec{Kind: wire.Runner, Call: wire.CallOf(a.Name, fn.Args{Positional: a.Arg, Keywords: a.Rest}), User: run.User}
	return action{jobs: []wire.Spec{spec}, judge: func(returns [][]*wire.Return) *requisite.Result {
		ret := returns[0][0]
		result := requisite.Resultf(requisite.Succeeded, "The runner %s succeeded.", a.Name)
		if ret.Code != 0 {
			result = requisite.Resultf(requisite.Failed, "The runner %s failed.", a.Name)
		}
		result.Changes, result.Extra = value.NewDict("return", ret.Value.V), value.NewDict("__jid__", ret.JID)
		return result
	}}, nil
}
