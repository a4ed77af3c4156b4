package states

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
)

// sharedWithGuards names the arguments of a state that its onlyif, unless and check_cmd commands run with.
var sharedWithGuards = []string{"cwd", "root", "runas", "env", "prepend_path", "umask", "timeout", "shell", "success_retcodes"}

// errUnstarted is wrapped by the error for a guard's command that could not be run, as in a folder that is not there.
var errUnstarted = errors.New("could not be run")

// Guard weighs the chunk's onlyif, unless and creates. It returns nil if the state is to run.
func Guard(ctx context.Context, env *Env) *requisite.Result {
	args := env.Chunk.Args
	if written := args.Get("creates"); written != nil {
		paths, err := fn.Convert[[]string](written)
		if err != nil {
			return failure(env, fmt.Errorf("creates is %s, want a path or a list of paths", value.Show(written)))
		}
		if !slices.ContainsFunc(paths, func(path string) bool { _, err := os.Stat(path); return err != nil }) {
			return guarded("Not run, because what it creates exists.")
		}
	}
	for _, name := range []string{"onlyif", "unless"} {
		conditions := slices.DeleteFunc(slices.Clone(sls.Listed(args.Get(name))), isEmptyMap)
		if len(conditions) == 0 {
			continue
		}
		switch holds, err := allHold(ctx, env, conditions, sharedWithGuards); {
		case errors.Is(err, errUnstarted):
			// Trees rely on this: a build whose folder has been cleaned up is not run again.
			result := guarded("Not run, because its " + name + " condition could not be tested.")
			result.Extra.Set("warnings", value.NewList(env.Chunk.Origin.Errorf("%s: %w", name, err).Error()))
			return result
		case err != nil:
			return failure(env, fmt.Errorf("%s: %w", name, err))
		case holds == (name == "unless"):
			return guarded(fmt.Sprintf("Not run, because its %s condition is %t.", name, holds))
		}
	}
	return nil
}

func isEmptyMap(condition any) bool {
	d, ok := condition.(*value.Dict)
	return ok && d.Len() == 0
}

func guarded(comment string) *requisite.Result {
	return &requisite.Result{Status: requisite.Skipped, Comment: value.Box{V: comment}, Extra: value.NewDict("skip_watch", true)}
}

// check lets the chunk's check_cmd decide whether the state succeeded.
func check(ctx context.Context, env *Env, report Report) Report {
	commands := sls.Listed(env.Chunk.Args.Get("check_cmd"))
	if len(commands) == 0 {
		return report
	}
	holds, err := allHold(ctx, env, commands, sharedWithGuards[:len(sharedWithGuards)-1])
	verdict := "Its check_cmd failed."
	if err != nil {
		verdict = env.Chunk.Origin.Errorf("check_cmd: %w", err).Error()
	} else if holds {
		verdict = "Its check_cmd succeeded."
	}
	report.Failed = !holds
	if value.Truth(report.Comment) {
		report.Comment = value.Concat(report.Comment, "\n", verdict)
	} else {
		report.Comment = verdict
	}
	return report
}

func allHold(ctx context.Context, env *Env, conditions []any, shared []string) (holds bool, err error) {
	for _, condition := range conditions {
		switch c := condition.(type) {
		case bool:
			holds = c
		case *value.Dict:
			holds, err = functionHolds(ctx, env, c)
		default:
			holds, err = commandHolds(ctx, env, c, shared)
		}
		if !holds || err != nil {
			return false, err
		}
	}
	return true, nil
}

func commandHolds(ctx context.Context, env *Env, command any, shared []string) (bool, error) {
	// A variable that rendered as nothing must not pass for a command that succeeds.
	if strings.TrimSpace(value.Str(command)) == "" {
		return false, errors.New("the command is empty")
	}
	args, excluded := value.NewDict(), sls.Listed(env.Chunk.Args.Get("cmd_opts_exclude"))
	for _, name := range shared {
		e, ok := env.Chunk.Args.Entry(name)
		// The shell of user.present is that user's, and not one for commands.
		if ok && !value.Contains(excluded, name) && (name != "shell" || env.Chunk.State != "user") {
			args.Put(e)
		}
	}
	args, err := FillSlots(ctx, env.Env, args)
	if err != nil {
		return false, err
	}
	f, err := env.Find("cmd.retcode")
	if err != nil {
		return false, err
	}
	call := fn.Args{Positional: []any{command}, Keywords: args}.With("python_shell", true)
	if err := f.Check(call); err != nil {
		return false, err
	}
	code, err := fn.Tolerate(f.Call(ctx, env.Env, call))
	if err != nil && ctx.Err() == nil && !errors.Is(err, fn.ErrUnquoted) {
		err = fmt.Errorf("the command %w: %w", errUnstarted, err)
	}
	return value.Equal(code, int64(0)), err
}

func functionHolds(ctx context.Context, env *Env, written *value.Dict) (bool, error) {
	for key := range written.All() {
		if value.Marks(key)&value.Event != 0 {
			return false, errors.New("an event cannot choose a function to call")
		}
	}
	keywords, err := FillSlots(ctx, env.Env, written)
	if err != nil {
		return false, err
	}
	keywords = keywords.Clone()
	name, _ := keywords.Delete("fun")
	positional, _ := keywords.Delete("args")
	path, _ := keywords.Delete("get_return")
	if name == nil {
		return false, fmt.Errorf(`%s has no "fun"`, value.Show(written))
	}
	if err := checkListed(ctx, env, value.Str(name), positional); err != nil {
		return false, err
	}
	outcome := fn.Conclude(env.Call(ctx, value.Str(name), fn.Args{Positional: sls.Listed(positional), Keywords: keywords}))
	if outcome.Raised {
		return false, errors.New(value.Str(outcome.Result))
	}
	if path != nil {
		outcome.Result, _ = value.Traverse(outcome.Result, value.Str(path), ":")
	}
	return outcome.Code == 0 && value.Truth(outcome.Result), nil
}
