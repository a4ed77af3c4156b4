package reactor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
)

var (
	// jobOptions travel beside the arguments of a minion's job.
	jobOptions = []string{"ret", "ret_config", "ret_kwargs", "metadata"}
	// IgnoredKeys are keys that trees carry over from states and commands, and that no runner is harmed by losing.
	IgnoredKeys = []string{"queue", "kwargs", "unless", "onlyif", "require", "ret", "timeout"}
)

type localArgs struct {
	Target     any           `arg:"tgt,required"`
	TargetType string        `arg:"tgt_type"`
	ExprForm   string        `arg:"expr_form"`
	TTL        time.Duration `arg:"ttl"`
	Batch      string        `arg:"batch"`
	BatchWait  time.Duration `arg:"batch_wait"`
	Failhard   bool          `arg:"failhard"`
	Subset     int           `arg:"subset"`
	MaxTargets target.Max    `arg:"max_targets"`
	_          fn.Lacks      `arg:"module_executors,executor_opts,jid"`
	reactions.CallArgs
}

// read sets the action's job and warnings.
func (a *Action) read(chunk sls.Chunk, functions Functions) error {
	switch chunk.State {
	case "local", "cmd":
		return a.readLocal(chunk, functions)
	case "runner", "wheel":
		return a.readOnMaster(chunk, functions)
	case "caller":
		return errors.New("a caller reaction is for a reactor on a minion; here write local, with a tgt")
	}
	return fmt.Errorf("%s is not a reaction; want local, runner or wheel before the function", chunk.Function())
}

func (a *Action) readLocal(chunk sls.Chunk, functions Functions) error {
	args, err := fn.Bind[localArgs](fn.Args{Keywords: chunk.Args})
	if err = cmp.Or(err, target.CheckMax(chunk.Args)); err != nil {
		return err
	}
	a.Spec = wire.Spec{
		Kind: wire.Local, User: reactions.User, Target: value.Box{V: args.Target}, TargetType: cmp.Or(args.TargetType, args.ExprForm),
		TTL: args.TTL, Batch: args.Batch, BatchWait: args.BatchWait, Failhard: args.Failhard, Subset: args.Subset,
		MaxTargets: int(args.MaxTargets),
	}
	if args.Name != chunk.ID.V {
		args.Rest.Set("name", args.Name)
	}
	for _, e := range args.Rest.Entries() {
		switch key := value.Str(e.Key); {
		case slices.Contains(jobOptions, key):
			a.Spec.Options = a.Spec.Options.Clone()
			a.Spec.Options.Put(e)
		case key == "timeout":
			a.Ignore(key, "the time within which the job must start is ttl, and the function's arguments go under args")
		default:
			a.Ignore(key, "the function's arguments go under args"+source.Suggest(key, []string{"tgt_type", "arg", "args", "kwarg"}))
		}
	}
	return a.SetCall(chunk, args.CallArgs, nil, functions)
}

func (a *Action) readOnMaster(chunk sls.Chunk, functions Functions) error {
	args, err := fn.Bind[reactions.CallArgs](fn.Args{Keywords: chunk.Args})
	if err != nil {
		return err
	}
	a.Spec = wire.Spec{Kind: wire.Kind(chunk.State), User: reactions.User}
	params := functions.Params(a.Spec.Kind, chunk.Fun) // an unknown function is reported when the job is checked
	takes := func(name string) bool {
		return slices.ContainsFunc(params, func(p fn.Param) bool { return p.Name == name })
	}
	// As in Salt, the id is the name of a function that takes one.
	if args.Name != chunk.ID.V || args.Args == nil && args.Arg == nil && takes("name") {
		args.Rest.Set("name", args.Name)
	}
	plain := value.NewDict()
	for _, e := range args.Rest.Entries() {
		switch key := value.Str(e.Key); {
		case key == "max_targets" && (args.Args != nil || !takes(key)): // a limit is never ignored
			return errors.New("max_targets is a key of a local reaction; for an orchestration, put it on the steps")
		case args.Args != nil:
			a.Ignore(key, "beside args, it belongs under args")
		case params != nil && (key == "name" || slices.Contains(IgnoredKeys, key)) && !takes(key) && !takes("**"):
			a.Ignore(key, chunk.Fun+" has no such argument"+source.Suggest(key, []string{"kwarg"}))
		default:
			plain.Put(e)
		}
	}
	return a.SetCall(chunk, args, plain, functions)
}
