package modules

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

var cmdFunctions = []*Func{
	fn.New("cmd.run", "Run a shell command and return its output.", cmdRun),
}

type cmdArgs struct {
	Cmd     fn.Command    `arg:"cmd,required" doc:"Command line."`
	Cwd     string        `arg:"cwd" doc:"Folder to run it in."`
	Stdin   string        `arg:"stdin" doc:"Its standard input."`
	Shell   string        `arg:"shell,keyword" default:"/bin/sh" doc:"Shell that reads it."`
	Env     *value.Dict   `arg:"env,keyword" doc:"Further environment variables."`
	Timeout time.Duration `arg:"timeout,keyword" doc:"Time after which it is killed."`
}

func cmdRun(ctx context.Context, env *Env, a cmdArgs) (any, error) {
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.Timeout, errors.New("the command timed out after "+a.Timeout.String()))
		defer cancel()
	}
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, a.Shell, "-c", a.Cmd.String())
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = a.Cwd, strings.NewReader(a.Stdin), &out, &out
	cmd.Env = append(os.Environ(), wire.JIDVariable+"="+env.JID)
	for name, v := range a.Env.All() {
		cmd.Env = append(cmd.Env, value.Str(name)+"="+value.Str(v))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if cmd.ProcessState == nil {
		return nil, err
	}
	return fn.WithCode(strings.TrimRight(out.String(), " \t\r\n"), cmd.ProcessState.ExitCode())
}
