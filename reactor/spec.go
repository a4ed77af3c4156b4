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
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/delegation"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

// user is who the jobs of reactions are said to come from.
const user = "Reactor"

var (
	// jobOptions travel beside the arguments of a minion's job.
	jobOptions = []string{"ret", "ret_config", "ret_kwargs", "metadata"}
	// Habits are keys that trees carry over from states and commands, and that no runner is harmed by losing.
	Habits = []string{"queue", "kwargs", "unless", "onlyif", "require", "ret", "timeout"}
)

// callArgs are a reaction's arguments in the newer style, args, and in the older one.
type callArgs struct {
	Args  *value.Dict `arg:"args"`
	Arg   []any       `arg:"arg"`
	Kwarg *value.Dict `arg:"kwarg"`
	Name  any         `arg:"name"`
	Rest  *value.Dict `arg:"**"`
	_     fn.Ignores  `arg:"order"`
}

type localArgs struct {
	Target     any           `arg:"tgt,required"`
	TargetType string        `arg:"tgt_type"`
	ExprForm   string        `arg:"expr_form"`
	TTL        time.Duration `arg:"ttl"`
	Batch      string        `arg:"batch"`
	BatchWait  time.Duration `arg:"batch_wait"`
	Failhard   bool          `arg:"failhard"`
	Subset     int           `arg:"subset"`
	_          fn.Lacks      `arg:"module_executors,executor_opts,jid"`
	callArgs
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
	if err != nil {
		return err
	}
	a.Spec = wire.Spec{
		Kind: wire.Local, User: user, Target: value.Box{V: args.Target}, TargetType: cmp.Or(args.TargetType, args.ExprForm),
		TTL: args.TTL, Batch: args.Batch, BatchWait: args.BatchWait, Failhard: args.Failhard, Subset: args.Subset,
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
			a.ignore(key, "the time within which the job must start is ttl, and the function's arguments go under args")
		default:
			a.ignore(key, "the function's arguments go under args"+source.Suggest(key, []string{"tgt_type", "arg", "args", "kwarg"}))
		}
	}
	return a.call(chunk, args.callArgs, nil, functions)
}

func (a *Action) readOnMaster(chunk sls.Chunk, functions Functions) error {
	args, err := fn.Bind[callArgs](fn.Args{Keywords: chunk.Args})
	if err != nil {
		return err
	}
	a.Spec = wire.Spec{Kind: wire.Kind(chunk.State), User: user}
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
		case args.Args != nil:
			a.ignore(key, "beside args, it belongs under args")
		case params != nil && (key == "name" || slices.Contains(Habits, key)) && !takes(key) && !takes("**"):
			a.ignore(key, chunk.Fun+" has no such argument"+source.Suggest(key, []string{"kwarg"}))
		default:
			plain.Put(e)
		}
	}
	return a.call(chunk, args, plain, functions)
}

func (a *Action) ignore(key, advice string) {
	a.Warnings = append(a.Warnings, a.Origin.Errorf("the key %q has no effect: %s", key, advice))
}

func (a *Action) call(chunk sls.Chunk, given callArgs, plain *value.Dict, functions Functions) error {
	args, inArg := fn.Args{Keywords: given.Args}, value.NewDict()
	if given.Args == nil {
		args.Positional, inArg = yaml.Keywords(given.Arg)
		args.Keywords = inArg.Clone()
		args.Keywords.Update(plain)
		args.Keywords.Update(given.Kwarg)
	} else {
		if given.Arg != nil {
			a.ignore("arg", "args takes its place")
		}
		if given.Kwarg != nil {
			a.ignore("kwarg", "args takes its place")
		}
	}
	a.Spec.Call = wire.CallOf(chunk.Fun, args)
	return delegation.CheckNames(&a.Spec, functions, inArg, plain, chunk.Args.Get("kwarg"), chunk.Args.Get("args"))
}
