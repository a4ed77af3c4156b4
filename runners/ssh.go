package runners

import (
	"cmp"
	"context"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/agentless"
	"github.com/natronhq/natron/orchestrate"
)

// sshRunner is salt-ssh as a job of the master. Its caller chooses among the roster's hosts, and cannot name another
// roster, host, key or SSH option.
var sshRunner = fn.New(orchestrate.SSHRunner, "Run an execution function on hosts of the roster, over SSH.", sshCmd)

type sshCmdArgs struct {
	Target     any           `arg:"tgt,required" doc:"Hosts to run on."`
	Fun        string        `arg:"fun,required" doc:"Execution function to run."`
	Arg        []any         `arg:"arg" doc:"Positional arguments."`
	Timeout    time.Duration `arg:"timeout" doc:"Time for connecting to a host whose entry gives none."`
	TargetType string        `arg:"tgt_type" doc:"glob, list, pcre or nodegroup."`
	Kwarg      *value.Dict   `arg:"kwarg" doc:"Keyword arguments."`
	Roster     string        `arg:"roster,keyword" doc:"Kind of roster: flat, or the name of a roster module."`
	Batch      string        `arg:"batch,keyword" doc:"Run on so many hosts at a time, or on a percentage."`
	BatchWait  time.Duration `arg:"batch_wait,keyword" doc:"Pause before the next host of a batch."`
	Subset     int           `arg:"subset,keyword" doc:"Run on so many of the hosts, picked at random."`
	MaxTargets target.Max    `arg:"max_targets,keyword" doc:"Start nothing if more hosts match."`
	Failhard   bool          `arg:"failhard,keyword" doc:"Start on no further host after a failure."`
}

func sshCmd(ctx context.Context, env *Env, a sshCmdArgs) (any, error) {
	options, err := agentless.LoadOptions(env.Config.Files)
	if err != nil {
		return nil, err
	}
	options.Roster, options.Timeout = cmp.Or(a.Roster, options.Roster), cmp.Or(a.Timeout, options.Timeout)
	caller := agentless.Caller{Master: env.Host, Options: options}
	hosts, err := caller.Select(ctx, a.Target, a.TargetType)
	if err != nil {
		return nil, err
	}
	if err := a.MaxTargets.Check(a.Target, len(hosts), "hosts"); err != nil {
		return nil, err
	}
	hosts = batch.Subset(hosts, a.Subset, nil)
	if a.Batch != "" {
		if caller.Options.MaxProcs, err = batch.Size(a.Batch, len(hosts)); err != nil {
			return nil, err
		}
	}
	positional, keywords := yaml.Keywords(a.Arg)
	keywords.Update(a.Kwarg)
	job := agentless.Job{
		JID: env.JID, User: env.User, Call: wire.CallOf(a.Fun, fn.Args{Positional: positional, Keywords: keywords}),
		BatchWait: a.BatchWait, Failhard: a.Failhard,
	}
	byHost, failed := map[string]any{}, len(hosts) == 0
	caller.Run(ctx, hosts, job, func(ret *wire.Return) {
		byHost[ret.Minion] = orchestrate.SSHEntry(a.Fun, ret)
		failed = failed || ret.Code != 0
	})
	if failed {
		return fn.WithCode(byHost, 1)
	}
	return byHost, nil
}
