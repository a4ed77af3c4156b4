package modules

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// ScriptOptions say how a script is fetched and run.
type ScriptOptions struct {
	Args fn.Command `arg:"args" doc:"The script's arguments, as on a command line."`
	CommandOptions
	Context    *value.Dict `arg:"context,keyword" doc:"Variables for the template."`
	Defaults   *value.Dict `arg:"defaults,keyword" doc:"Variables that context may override."`
	SourceHash any         `arg:"source_hash,keyword" doc:"Digest that a downloaded script must have."`
	SkipVerify bool        `arg:"skip_verify,keyword" doc:"Run a downloaded script without a digest."`
}

// LoadScript returns a script's text. Event text in it is held to the rules of a command line.
func LoadScript(ctx context.Context, env *runtime.Env, source any, o ScriptOptions) (any, error) {
	script, err := FetchText(ctx, env, FetchRequest{Source: source, Hash: o.SourceHash, SkipVerify: o.SkipVerify},
		runtime.Templating{Template: o.Template, Context: o.Context, Defaults: o.Defaults})
	if err != nil {
		return nil, err
	}
	if err := value.CheckCommand(script); err != nil {
		return nil, fmt.Errorf("in the script, %w", err)
	}
	return script, nil
}

// RunScript runs a script from a file that only the user who runs it can read.
func RunScript(ctx context.Context, env *runtime.Env, script any, o ScriptOptions) (CommandResult, error) {
	return runScriptWith(ctx, env, "", script, o)
}

// runScriptWith is RunScript with the words that come before the file on the command line.
func runScriptWith(ctx context.Context, env *runtime.Env, interpreter, script any, o ScriptOptions) (CommandResult, error) {
	dir, err := os.MkdirTemp("", "natron-script")
	if err != nil {
		return CommandResult{}, err
	}
	if !o.Background {
		defer os.RemoveAll(dir)
	}
	path, word := runtime.ScriptIn(dir, o.Shell)
	// A child that another job forks meanwhile would hold the file open for writing, and so keep it from being run.
	syscall.ForkLock.RLock()
	err = os.WriteFile(path, []byte(value.Str(script)), 0o500)
	syscall.ForkLock.RUnlock()
	if err == nil && o.RunAs != "" {
		err = handOver(dir, path, o.RunAs)
	}
	if err != nil {
		return CommandResult{}, err
	}
	line := value.Concat(interpreter, word)
	if o.Args.V != nil {
		line = value.Concat(line, " ", o.Args.V)
	}
	return runLine(ctx, env, line, script, o.CommandOptions)
}

// handOver lets another user run a file. The folder stays the minion's, so that user cannot put anything in it.
func handOver(dir, path, userName string) error {
	account, err := runtime.RunAsAccount(userName)
	if err != nil {
		return err
	}
	uid, err := strconv.Atoi(account.Uid)
	if err != nil {
		return err
	}
	return errors.Join(os.Chown(path, uid, -1), os.Chmod(dir, 0o711))
}

type scriptArgs struct {
	Source any `arg:"source,required" doc:"Where the script is."`
	ScriptOptions
	unusedKeywords
}

func scriptGiving(part func(CommandResult) any) func(context.Context, *runtime.Env, scriptArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, a scriptArgs) (any, error) {
		if err := checkUnused[scriptArgs](env, a.Unused); err != nil {
			return nil, err
		}
		script, err := LoadScript(ctx, env, a.Source, a.ScriptOptions)
		if err != nil {
			return nil, err
		}
		result, err := RunScript(ctx, env, script, a.ScriptOptions)
		return a.conclude(result, err, part)
	}
}
