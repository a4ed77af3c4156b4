package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/minion/runtime"
)

func cmdFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("cmd.run", "Run a shell command and return its output.", cmdGiving(true, CommandResult.stdout)),
		fn.New("cmd.shell", "Run a command and return its output, in a shell whoever calls it.", cmdShell),
		fn.New("cmd.run_stdout", "Run a shell command and return its standard output.", cmdGiving(false, CommandResult.stdout)),
		fn.New("cmd.run_stderr", "Run a shell command and return its standard error.", cmdGiving(false, func(r CommandResult) any { return r.Stderr })),
		fn.New("cmd.run_all", "Run a shell command and return its pid, exit code and output.", cmdGiving(false, func(r CommandResult) any { return r.Dict() })),
		fn.New("cmd.retcode", "Run a shell command and return its exit code.", cmdGiving(true, func(r CommandResult) any { return r.Code })),
		fn.New("cmd.run_bg", "Start a shell command and return its pid.", cmdBackground),
		fn.New("cmd.script", "Fetch a script, run it, and return its pid, exit code and output.", scriptGiving(func(r CommandResult) any { return r.Dict() })),
		fn.New("cmd.script_retcode", "Fetch a script, run it, and return its exit code.", scriptGiving(func(r CommandResult) any { return r.Code })),
		fn.New("cmd.which", "Return the path of a program, or None.", cmdWhich, fn.ReadOnly),
		fn.New("cmd.which_bin", "Return the path of the first of some programs that exists, or None.", cmdWhichBin, fn.ReadOnly),
		fn.New("cmd.has_exec", "Report whether a program exists.", cmdHasExec, fn.ReadOnly),
	}
}

// CommandOptions say how a command line is run. Functions and states share them.
type CommandOptions struct {
	Cwd             string        `arg:"cwd" doc:"Folder to run it in. The default is the user's home."`
	Stdin           fn.Text       `arg:"stdin" doc:"Its standard input."`
	RunAs           string        `arg:"runas" doc:"User to run it as."`
	Group           string        `arg:"group" doc:"Group to run it as."`
	Shell           string        `arg:"shell" doc:"Shell that reads it. The default is $SHELL, or /bin/sh."`
	UseShell        *bool         `arg:"python_shell" doc:"False splits it into words and uses no shell, which is the default where a template or another function calls it."`
	Env             *value.Dict   `arg:"env" doc:"Further environment variables."`
	CleanEnv        bool          `arg:"clean_env" doc:"Give it no other variables."`
	Template        string        `arg:"template" doc:"Render it with this engine first."`
	Strip           bool          `arg:"rstrip" default:"True" doc:"Take white space off the end of its output."`
	Umask           string        `arg:"umask" doc:"Its umask, in octal."`
	HideOutput      bool          `arg:"hide_output,keyword" doc:"Return none of its output."`
	Timeout         time.Duration `arg:"timeout,keyword" doc:"Time after which it is killed."`
	ResetLocale     bool          `arg:"reset_system_locale,keyword" default:"True" doc:"Run it in the C locale."`
	Background      bool          `arg:"bg,keyword" doc:"Start it, and do not wait."`
	PrependPath     string        `arg:"prepend_path,keyword" doc:"Folders to put before its PATH."`
	RedirectStderr  bool          `arg:"redirect_stderr,keyword" doc:"Put its standard error into its standard output."`
	SuccessCodes    []int         `arg:"success_retcodes,keyword" doc:"Further exit codes that count as 0."`
	SuccessStdout   []string      `arg:"success_stdout,keyword" doc:"Texts in its standard output that mean success."`
	SuccessStderr   []string      `arg:"success_stderr,keyword" doc:"Texts in its standard error that mean success."`
	IgnoreRetcode   bool          `arg:"ignore_retcode,keyword" doc:"Do not fail the job for its exit code."`
	RawStdinNewline bool          `arg:"stdin_raw_newlines,keyword" doc:"Leave \\n in stdin as two characters."`
	_               fn.Ignores    `arg:"output_loglevel,use_vt,quiet,log_callback,saltenv"`
	_               fn.Lacks      `arg:"root,password,encoded_cmd,output_encoding"`
}

// CommandResult is what a command did. Its output is marked wherever it repeats a secret of its own or of the pillar.
type CommandResult struct {
	Stdout, Stderr any
	Code, PID      int
}

func (r CommandResult) stdout() any { return r.Stdout }

// Dict returns the result in Salt's shape.
func (r CommandResult) Dict() *value.Dict {
	return value.NewDict("pid", r.PID, "retcode", r.Code, "stdout", r.Stdout, "stderr", r.Stderr)
}

// RunCommand runs a command line. After a time-out it returns the output so far, and an error that wraps ErrTimeout.
func RunCommand(ctx context.Context, env *runtime.Env, line fn.Command, o CommandOptions) (CommandResult, error) {
	if o.Template != "" {
		rendered, err := env.Renderer(ctx).Pipe(ctx, render.File{Name: "the command", Env: env.Saltenv, Text: line.V}, o.Template)
		if err == nil {
			line, err = fn.Convert[fn.Command](rendered)
		}
		if err != nil {
			return CommandResult{}, err
		}
	}
	return runLine(ctx, env, line.V, nil, o)
}

// runLine runs a command line that has been checked. Script is the text of the script that it names, if any.
func runLine(ctx context.Context, env *runtime.Env, line, script any, o CommandOptions) (CommandResult, error) {
	if err := env.CheckPermitted(ctx, line); err != nil {
		return CommandResult{}, err
	}
	p, err := o.process(value.Str(line), env.Environ.Path())
	if err != nil {
		return CommandResult{}, err
	}
	out, err := env.Exec(ctx, p)
	mentions := func(text string, marks []string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
	}
	if slices.Contains(o.SuccessCodes, out.Code) || mentions(out.Stdout, o.SuccessStdout) || mentions(out.Stderr, o.SuccessStderr) {
		out.Code = 0
	}
	given := value.Tuple{line, script, o.Env, o.Stdin.V}
	finish := func(text string) any {
		if o.HideOutput {
			return ""
		}
		if o.Strip {
			text = strings.TrimRight(text, " \t\r\n\f\v")
		}
		return env.Secrets.Mark(runtime.WithSecretsOf(text, given)) // here already, since a template may encode or log it
	}
	return CommandResult{finish(out.Stdout), finish(out.Stderr), out.Code, out.PID}, err
}

var localeVariables = []string{"LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES", "LANGUAGE"}

func (o CommandOptions) process(line, path string) (runtime.Process, error) {
	p := runtime.Process{
		Argv: runtime.ShellArgv(o.Shell, line),
		Dir:  o.Cwd, Stdin: o.Stdin.String(), CleanEnv: o.CleanEnv, User: o.RunAs, Group: o.Group, Umask: o.Umask,
		Timeout: o.Timeout, MergeStderr: o.RedirectStderr, Background: o.Background,
	}
	if o.UseShell != nil && !*o.UseShell {
		var err error
		if p.Argv, err = runtime.SplitWords(line); err != nil {
			return p, fmt.Errorf("the command cannot be split into words: %w", err)
		}
	}
	if _, err := strconv.ParseUint(o.Umask, 8, 9); o.Umask != "" && err != nil {
		return p, fmt.Errorf("\"umask\" is %q, want an octal mask such as 022", o.Umask)
	}
	if o.Cwd != "" && !filepath.IsAbs(o.Cwd) {
		return p, fmt.Errorf("\"cwd\" is %q, want an absolute path", o.Cwd)
	}
	if o.Cwd == "" {
		p.Dir = workingHome(o.RunAs)
	}
	if !o.RawStdinNewline && value.Marks(o.Stdin.V) == 0 {
		p.Stdin = strings.ReplaceAll(p.Stdin, `\n`, "\n")
	}
	for _, name := range localeVariables {
		if o.ResetLocale && !o.CleanEnv {
			p.Env = append(p.Env, name+"=C")
		}
	}
	for _, e := range o.Env.Entries() {
		if value.Marks(e.Key)&value.Event != 0 {
			// A name such as BASH_ENV or LD_PRELOAD is as good as a command.
			return p, fmt.Errorf("event text names the variable %s; write the names in the SLS, and only their values from the event", value.Show(e.Key))
		}
		text := cmp.Or(e.Raw, value.Str(e.Value))
		if e.Value == nil {
			text = ""
		}
		p.Env = append(p.Env, value.Str(e.Key)+"="+text)
	}
	if o.PrependPath != "" {
		p.Env = append(p.Env, "PATH="+o.PrependPath+string(os.PathListSeparator)+cmp.Or(o.Env.Str("PATH"), path))
	}
	return p, nil
}

// workingHome returns a user's home, or "/" if they have none.
func workingHome(name string) string {
	if account, err := runtime.RunAsAccount(name); err == nil {
		if info, err := os.Stat(account.HomeDir); err == nil && info.IsDir() {
			return account.HomeDir
		}
	}
	return "/"
}

type cmdArgs struct {
	Cmd fn.Command `arg:"cmd,required" doc:"Command line."`
	CommandOptions
	RaiseErr bool `arg:"raise_err,keyword" doc:"Make an exit code other than 0 an error, also in a template."`
	unusedKeywords
}

// cmdGiving returns a function that runs a command and returns a part of the result.
func cmdGiving(mergeStderr bool, part func(CommandResult) any) func(context.Context, *runtime.Env, cmdArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, a cmdArgs) (any, error) {
		if err := checkUnused[cmdArgs](env, a.Unused); err != nil {
			return nil, err
		}
		a.RedirectStderr = a.RedirectStderr || mergeStderr
		a.UseShell = shellDefault(env, a.UseShell)
		result, err := RunCommand(ctx, env, a.Cmd, a.CommandOptions)
		if err == nil && a.RaiseErr && result.Code != 0 {
			err = fmt.Errorf("the command exited with %d: %s", result.Code, value.Str(value.Mask(result.Stdout)))
		}
		return a.conclude(result, err, part)
	}
}

// shellDefault gives a shell only to a command that is the job itself, as Salt does. Templates join commands from
// grains, which a minion chooses, and trees rely on no shell reading those.
func shellDefault(env *runtime.Env, given *bool) *bool {
	return cmp.Or(given, new(env.IsCommandJob()))
}

func cmdShell(ctx context.Context, env *runtime.Env, a cmdArgs) (any, error) {
	a.UseShell = cmp.Or(a.UseShell, new(true))
	return cmdGiving(true, CommandResult.stdout)(ctx, env, a)
}

func (o CommandOptions) conclude(result CommandResult, err error, part func(CommandResult) any) (any, error) {
	if errors.Is(err, runtime.ErrTimeout) {
		result.Stdout = value.Concat(result.Stdout, "\n", err.Error())
		result.Code = 1
	} else if err != nil {
		return nil, err
	}
	if o.IgnoreRetcode {
		return part(result), nil
	}
	return fn.WithCode(part(result), result.Code)
}

func cmdBackground(ctx context.Context, env *runtime.Env, a cmdArgs) (*value.Dict, error) {
	if err := checkUnused[cmdArgs](env, a.Unused); err != nil {
		return nil, err
	}
	a.Background = true
	a.UseShell = shellDefault(env, a.UseShell)
	result, err := RunCommand(ctx, env, a.Cmd, a.CommandOptions)
	return value.NewDict("pid", result.PID), err
}

type whichArgs struct {
	Name string `arg:"cmd,required" doc:"Name of the program."`
}

func cmdWhich(ctx context.Context, env *runtime.Env, a whichArgs) (any, error) {
	return cmdWhichBin(ctx, env, whichBinArgs{[]string{a.Name}})
}

type whichBinArgs struct {
	Names []string `arg:"cmds,required" doc:"Names of the programs."`
}

func cmdWhichBin(_ context.Context, env *runtime.Env, a whichBinArgs) (any, error) {
	for _, name := range a.Names {
		if path, err := env.Environ.LookPath(name); err == nil {
			return path, nil
		}
	}
	return nil, nil
}

func cmdHasExec(ctx context.Context, env *runtime.Env, a whichArgs) (bool, error) {
	path, err := cmdWhich(ctx, env, a)
	return path != nil, err
}
