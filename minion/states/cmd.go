package states

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

func cmdStates() []*Func {
	return []*Func{
		New("cmd.run", "Run a shell command.", cmdRun),
		New("cmd.wait", "Run a shell command if something that it watches has changed.", whenWatched(cmdRun)),
		New("cmd.watch", "Run a shell command if something that it watches has changed.", whenWatched(cmdRun)),
		New("cmd.script", "Fetch a script and run it.", cmdScript),
		New("cmd.wait_script", "Fetch a script and run it if something that it watches has changed.", whenWatched(cmdScript)),
	}
}

func whenWatched[A any](f func(context.Context, *Env, A) (Plan, error)) func(context.Context, *Env, A) (Plan, error) {
	return func(ctx context.Context, env *Env, a A) (Plan, error) {
		if !env.Watched {
			return Unchanged(""), nil
		}
		return f(ctx, env, a)
	}
}

type commandSuccessOptions struct {
	Stateful      any  `arg:"stateful,keyword" doc:"Let the command say whether it changed anything, as JSON or as a last line of key=value."`
	IgnoreTimeout bool `arg:"ignore_timeout,keyword" doc:"Succeed although the command was killed at its time limit."`
}

type cmdRunArgs struct {
	Name fn.Command `arg:"name,required" doc:"Command line."`
	modules.CommandOptions
	commandSuccessOptions
}

func cmdRun(_ context.Context, env *Env, a cmdRunArgs) (Plan, error) {
	unit, restarts := restartsMinion(a.Name.String())
	restarts = restarts && !a.Background
	plan := a.plan(a.Name.V, func(ctx context.Context) (modules.CommandResult, error) {
		result, err := modules.RunCommand(ctx, env.Env, a.Name, a.CommandOptions)
		if err == nil && restarts && result.Code == 0 {
			err = awaitOwnStop(ctx, env, unit)
		}
		return result, err
	})
	plan.EndsMinion = restarts
	return plan, nil
}

// restartsMinion reports whether a command line does nothing but ask systemd to restart or stop the minion. One that
// does more is not recognised, since it is killed as soon as the minion is asked to stop.
func restartsMinion(line string) (unit string, ok bool) {
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word == "sudo" || word == "--local" || word == "--no-block" })
	if len(words) != 3 {
		return "", false
	}
	verb, unit := words[1], words[2]
	switch filepath.Base(words[0]) {
	case "systemctl":
	case "service":
		verb, unit = unit, verb
	case "salt-call":
		verb = strings.TrimPrefix(verb, "service.")
	default:
		return "", false
	}
	return unit, (verb == "restart" || verb == "try-restart" || verb == "stop") && isMinionUnit(unit)
}

type cmdScriptArgs struct {
	Name   fn.Text `arg:"name,required" doc:"The script's source, unless that is given, and then its arguments."`
	Source any     `arg:"source" doc:"Where the script is."`
	modules.ScriptOptions
	commandSuccessOptions
}

func cmdScript(ctx context.Context, env *Env, a cmdScriptArgs) (Plan, error) {
	name := a.Name.String()
	first, _, hasArguments := strings.Cut(name, " ")
	if hasArguments && a.Args.V == nil && (a.Source == nil || value.Equal(a.Source, first)) {
		var err error
		if a.Args, err = fn.Convert[fn.Command](value.Substring(a.Name.V, len(first)+1, len(name))); err != nil {
			return Plan{}, err
		}
	}
	if a.Source == nil {
		a.Source = value.Substring(a.Name.V, 0, len(first))
	}
	a.Defaults = withExtraArguments[cmdScriptArgs](env, runtime.Templating{Template: a.Template, Defaults: a.Defaults})
	script, err := modules.LoadScript(ctx, env.Env, a.Source, a.ScriptOptions)
	if notInTree := new(fileserver.NotFound); env.Test && errors.Is(err, fs.ErrNotExist) && !errors.As(err, &notInTree) {
		return systemPending(err), nil
	}
	return a.plan(a.Name.V, func(ctx context.Context) (modules.CommandResult, error) {
		return modules.RunScript(ctx, env.Env, script, a.ScriptOptions)
	}), err
}

func (j commandSuccessOptions) plan(name any, run func(context.Context) (modules.CommandResult, error)) Plan {
	comment := func(rest string) any { return value.Concat(`The command "`, name, `" `, rest, ".") }
	return Plan{
		Report: Report{Changes: value.NewDict("cmd", name), Comment: comment("is to be run")},
		Apply: func(ctx context.Context) (Report, error) {
			result, err := run(ctx)
			if errors.Is(err, runtime.ErrTimeout) {
				return Report{Changes: result.Dict(), Comment: comment("was killed at its time limit"), Failed: !j.IgnoreTimeout}, nil
			} else if err != nil {
				return Report{}, err
			}
			report := Report{Changes: result.Dict(), Comment: comment("was run"), Failed: result.Code != 0}
			if value.Truth(j.Stateful) && !report.Failed {
				return statefulReport(result, report.Comment), nil
			}
			return report, nil
		},
	}
}

// statefulReport reads what a command says of its own effect. One that says nothing has changed nothing.
func statefulReport(result modules.CommandResult, comment any) Report {
	said, rest, ok := readStateful(result.Stdout)
	if !ok {
		return Report{Changes: result.Dict(), Failed: true, Comment: "A stateful command must print a JSON object, or end with a line of key=value."}
	}
	report := Report{Comment: comment}
	if own, ok := said.Delete("comment"); ok {
		report.Comment = own
	}
	changed, err := fn.Convert[bool](said.Get("changed"))
	if err != nil {
		return Report{Changes: result.Dict(), Failed: true, Comment: "The command says changed=" + value.Show(said.Get("changed")) + ", want yes or no."}
	}
	result.Stdout = rest
	if changed {
		said.Update(result.Dict())
		report.Changes = said
	}
	return report
}

func readStateful(stdout any) (said *value.Dict, rest any, ok bool) {
	text := value.Str(stdout)
	marked := func(d *value.Dict) *value.Dict { return value.MarkAll(d, value.Marks(stdout)).(*value.Dict) }
	if parsed, err := value.ParseJSON([]byte(text)); err == nil {
		said, ok = parsed.(*value.Dict)
		return marked(said), "", ok
	}
	cut := strings.LastIndexByte(text, '\n')
	words, err := shellquote.Split(text[cut+1:])
	said = value.NewDict()
	for _, word := range words {
		key, v, found := strings.Cut(word, "=")
		if !found {
			return nil, nil, false
		}
		said.Set(key, v)
	}
	return marked(said), value.Substring(stdout, 0, max(cut, 0)), err == nil
}
