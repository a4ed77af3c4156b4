package modules

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

func publishFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("publish.publish", "Run a function on other minions, if the master's peer allows it, and return their results.", publishPublish),
		fn.New("publish.full_data", "The same as publish.publish, with each result under ret.", publishFullData),
		fn.New("publish.runner", "Call a runner, if the master's peer_run allows it, and return its result.", publishRunner),
	}
}

type publishArgs struct {
	Target     any      `arg:"tgt,required" doc:"The minions that run it."`
	Fun        string   `arg:"fun,required" doc:"The function."`
	Arg        any      `arg:"arg" doc:"Its argument, or a list of them. key=value is a keyword."`
	TargetType string   `arg:"tgt_type" default:"glob" doc:"The type of the target."`
	Returner   string   `arg:"returner" doc:"A returner that the minions also give their results to."`
	Timeout    float64  `arg:"timeout" default:"5" doc:"Seconds to wait for returns."`
	_          fn.Lacks `arg:"via_master"`
}

func publishPublish(ctx context.Context, env *runtime.Env, a publishArgs) (*value.Dict, error) {
	results, err := publishFullData(ctx, env, a)
	for _, minion := range results.Keys() {
		results.Set(minion, results.Dict(minion).Get("ret"))
	}
	return results, err
}

func publishFullData(ctx context.Context, env *runtime.Env, a publishArgs) (*value.Dict, error) {
	returns, err := publish(ctx, env, wire.PeerOrder{
		Fun: a.Fun, Args: publishedArgs(a.Arg), Target: value.Box{V: a.Target}, TargetType: a.TargetType, Returner: a.Returner,
		Timeout: time.Duration(min(max(a.Timeout, 0), 1e6) * float64(time.Second)),
	})
	results := value.NewDict()
	for _, r := range returns {
		if r.Verdict == wire.Returned {
			results.Set(r.Minion, value.NewDict("ret", r.Value.V))
		}
	}
	return results, err
}

type publishRunnerArgs struct {
	Fun     string  `arg:"fun,required" doc:"The runner."`
	Arg     any     `arg:"arg" doc:"Its argument, or a list of them. key=value is a keyword."`
	Timeout float64 `arg:"timeout" default:"5" doc:"As in Salt, it has no effect: the runner is waited for."`
}

func publishRunner(ctx context.Context, env *runtime.Env, a publishRunnerArgs) (any, error) {
	returns, err := publish(ctx, env, wire.PeerOrder{Runner: true, Fun: a.Fun, Args: publishedArgs(a.Arg)})
	if err != nil || len(returns) == 0 {
		return value.NewDict(), err
	} else if returns[0].Raised {
		return nil, errors.New(value.Str(returns[0].Value.V))
	}
	return returns[0].Value.V, nil
}

// publishedArgs returns the list that the parameter arg stands for.
func publishedArgs(arg any) *value.List {
	if word, plain := arg.(string); plain {
		arg = yaml.Argument(word)
	}
	if items, isList := value.Items(arg); isList || arg == nil {
		return yaml.Settled(items)
	}
	return yaml.Settled([]any{arg})
}

// publish has the master start a job, and returns the verdicts that it has at its end or its timeout.
func publish(ctx context.Context, env *runtime.Env, order wire.PeerOrder) (returns []wire.Return, err error) {
	if env.Master == nil {
		return nil, errors.New("there is no master to publish through")
	}
	order.Number, order.Parent = wire.Number{Epoch: rand.Uint64(), Counter: 1}, env.JID
	started, err := runtime.AskMaster(ctx, env.Master, wire.Publish, order)
	if err != nil {
		return nil, err
	} else if started.JID == "" {
		env.Log.Warn("the master started no job: peer or peer_run does not allow it, or no minion matches; its log says which", "function", order.Fun)
		return nil, nil
	}
	waiting := ctx
	if !order.Runner {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, order.Timeout)
		defer cancel()
	}
	for ended := false; !ended; {
		next, err := runtime.AskMaster(waiting, env.Master, wire.AwaitPublished, wire.Progress{JID: started.JID, Have: len(returns)})
		if err != nil && waiting.Err() != nil {
			return returns, ctx.Err()
		} else if err != nil {
			return nil, err
		}
		returns, ended = append(returns, next.Returns...), next.Ended
	}
	return returns, nil
}
