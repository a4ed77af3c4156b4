package states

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
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

func moduleStates() []*Func {
	return []*Func{
		New("module.run", "Call execution functions.", moduleRun),
		New("module.wait", "Call execution functions if something that it watches has changed.", whenWatched(moduleRun)),
		New("module.watch", "Call execution functions if something that it watches has changed.", whenWatched(moduleRun)),
	}
}

type moduleArgs struct {
	Name  fn.Text     `arg:"name,required" doc:"In the older syntax, the function."`
	RunAs string      `arg:"runas,keyword" doc:"User for the programs that the functions run."`
	More  *value.Dict `arg:"**" doc:"Functions, each with a list of arguments; or in the older syntax the function's arguments."`
	_     fn.Lacks    `arg:"returner"`
}

// moduleCall is one call of an execution function.
type moduleCall struct {
	// key is where its result goes in the changes.
	key      any
	function string
	args     fn.Args
}

func moduleRun(ctx context.Context, env *Env, a moduleArgs) (Plan, error) {
	var plan Plan
	calls, err := moduleCalls(ctx, env, a, &plan.Warnings)
	if err != nil {
		return Plan{}, err
	}
	env.RunAs = cmp.Or(a.RunAs, env.RunAs)
	names := make([]string, len(calls))
	for i, c := range calls {
		names[i], plan.EndsMinion = c.function, plan.EndsMinion || c.endsMinion()
	}
	plan.Comment = strings.Join(names, ", ") + " is to be called."
	if plan.EndsMinion && !env.Test {
		// This is the result that the next process finds, and states may wait for its changes.
		plan.Comment = strings.Join(names, ", ") + " was called."
		plan.Changes = value.NewDict(calls[0].key, true)
	}
	plan.Apply = func(ctx context.Context) (Report, error) {
		report := Report{Changes: value.NewDict()}
		comments := make([]string, len(calls))
		goesDown := false
		for i, c := range calls {
			now := env.resumes && c.powersDown()
			if now {
				c.args = c.args.With("now", true)
			}
			outcome := fn.Conclude(env.Call(ctx, c.function, c.args))
			goesDown = goesDown || now && !outcome.Raised
			switch {
			case outcome.Raised:
				report.Failed, comments[i] = true, env.Chunk.Origin.Errorf("%s", value.Str(outcome.Result)).Error()
				continue
			case c.failed(outcome):
				report.Failed, comments[i] = true, c.function+" failed."
			default:
				comments[i] = c.function + " was called."
			}
			report.Changes.Set(c.key, outcome.Result)
		}
		report.Comment = strings.Join(comments, "\n")
		if goesDown {
			return report, awaitStop(ctx)
		}
		if i := slices.IndexFunc(calls, func(c moduleCall) bool { return isMinionUnit(c.stoppedUnit()) }); i >= 0 && !report.Failed {
			return report, awaitOwnStop(ctx, env, calls[i].stoppedUnit())
		}
		return report, nil
	}
	return plan, nil
}

// moduleCalls reads either syntax, and checks the arguments, so that no function runs unless all can.
func moduleCalls(ctx context.Context, env *Env, a moduleArgs, warnings *[]string) (calls []moduleCall, err error) {
	for key, written := range a.More.All() {
		if name, _, _ := strings.Cut(value.Str(key), ":"); strings.Contains(name, ".") {
			if err := cmp.Or(eventargs.Authored("the function", key), checkListed(ctx, env, name, written)); err != nil {
				return nil, err
			}
			calls = append(calls, moduleCall{key, name, listedArguments(written)})
		}
	}
	older := calls == nil
	if older {
		calls = []moduleCall{{key: "ret", function: a.Name.String()}}
	} else if len(calls) < a.More.Len() {
		return nil, errors.New("it has both functions and plain arguments; a function's arguments go in a list below it")
	}
	for i := range calls {
		c := &calls[i]
		f, err := env.Find(c.function)
		if err == nil && older {
			if c.args, err = olderArguments(f, a.More); err == nil {
				err = eventargs.CheckNames(&wire.Spec{Call: wire.CallOf(c.function, c.args)}, eventargs.Known(f.Params()), a.More, a.More.Get("kwargs"))
			}
			c.args.Warn = func(message string) { *warnings = append(*warnings, c.function+": "+message) }
		}
		if err != nil {
			return nil, err
		}
		if a.RunAs != "" && !c.args.Keywords.Has("runas") && slices.ContainsFunc(f.Params(), func(p fn.Param) bool { return p.Name == "runas" }) {
			c.args = c.args.With("runas", a.RunAs)
		}
		if err := env.Check(ctx, f, c.args); err != nil {
			return nil, err
		}
		if older {
			c.args.Warn = func(string) {} // they have been given
		}
	}
	return calls, nil
}

// checkListed holds a list that an event has put in the run's pillar to the parameters that it may set in a reaction.
func checkListed(ctx context.Context, env *Env, function string, written any) error {
	list := value.NewList(sls.Listed(written)...)
	if value.Marks(list)&value.Event == 0 {
		return nil
	}
	f, err := env.Find(function)
	if err != nil {
		return err
	}
	spec := &wire.Spec{Call: wire.Call{Fun: function, Args: list}}
	return eventargs.CheckPositions(spec, eventargs.Known(f.Params()), func() any { return env.Pillar(ctx) })
}

// listedArguments reads a list in which maps hold keywords. A map that came from an event is a value like any other.
func listedArguments(written any) fn.Args {
	args := fn.Args{Keywords: value.NewDict()}
	for _, item := range sls.Listed(written) {
		if d, ok := item.(*value.Dict); ok && value.Marks(value.Tuple(d.Keys()))&value.Event == 0 {
			args.Keywords.Update(d)
		} else {
			args.Positional = append(args.Positional, item)
		}
	}
	return args
}

// olderArguments reads the older syntax, in which "m_" sets a function's argument apart from the state's own.
func olderArguments(f *runtime.Func, written *value.Dict) (fn.Args, error) {
	has := func(name string) bool {
		return slices.ContainsFunc(f.Params(), func(p fn.Param) bool { return p.Name == name })
	}
	args := fn.Args{Keywords: value.NewDict()}
	var rest []any
	for _, e := range written.Entries() {
		name := value.Str(e.Key)
		if slices.Contains([]string{"m_name", "m_names", "m_fun", "m_state", "m_saltenv"}, name) {
			name, e.Key = name[2:], name[2:]
		}
		_, isList := value.Items(e.Value)
		switch {
		case has(name):
			args.Keywords.Put(e)
		case name == "kwargs":
			more, ok := value.Repack(e.Value)
			if !ok {
				return args, fmt.Errorf("kwargs is %s, want a map", value.Show(e.Value))
			}
			args.Keywords.Update(more)
		case has("*") && isList && (name == "args" || name == "names" || !has("**")):
			rest = sls.Listed(e.Value)
		default:
			args.Keywords.Put(e)
		}
	}
	// What comes before the remaining arguments has to be positional too.
	for _, p := range f.Params() {
		if rest == nil || p.Name == "*" {
			break
		} else if !p.Keyword {
			v, _ := args.Keywords.Delete(p.Name)
			args.Positional = append(args.Positional, v)
		}
	}
	args.Positional = append(args.Positional, rest...)
	return args, nil
}

// failed reads a result as Salt does, to which the output of a command is a success whatever its exit code.
func (c moduleCall) failed(outcome fn.Outcome) bool {
	if d, ok := outcome.Result.(*value.Dict); ok {
		return outcome.Code != 0 || value.Truth(d.Get("retcode")) || holdsFailure(d)
	}
	return outcome.Result == false || outcome.Code != 0 && !strings.HasPrefix(c.function, "cmd.")
}

func holdsFailure(d *value.Dict) bool {
	if result, ok := d.Get("result").(bool); ok {
		return !result
	}
	return slices.ContainsFunc(d.Entries(), func(e value.Entry) bool {
		inner, ok := e.Value.(*value.Dict)
		return ok && holdsFailure(inner)
	})
}

func (c moduleCall) endsMinion() bool { return isMinionUnit(c.stoppedUnit()) || c.powersDown() }

// stoppedUnit returns the unit that the call restarts or stops, or "".
func (c moduleCall) stoppedUnit() string {
	if c.function != "service.restart" && c.function != "service.stop" {
		return ""
	} else if len(c.args.Positional) > 0 {
		return value.Str(c.args.Positional[0])
	}
	return c.args.Keywords.Str("name")
}

func isMinionUnit(name string) bool {
	name = strings.TrimSuffix(name, ".service")
	return name == "salt-minion" || name == "natron-minion"
}

// powersDown reports whether the call takes the machine down without delay.
func (c moduleCall) powersDown() bool {
	delay := c.args.Keywords.Get("at_time")
	if len(c.args.Positional) > 0 {
		delay = c.args.Positional[0]
	}
	minutes, _ := fn.Convert[int](delay)
	return minutes == 0 && slices.Contains([]string{"system.reboot", "system.poweroff", "system.shutdown"}, c.function)
}

// powerLimit is how long a machine that is going down may take to stop its minion.
const powerLimit = 5 * time.Minute

// awaitStop holds the run, so that its later states are left to the minion's next process.
func awaitStop(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return errSuspended
	case <-time.After(powerLimit):
		return fmt.Errorf("the machine has not gone down within %v", powerLimit)
	}
}
