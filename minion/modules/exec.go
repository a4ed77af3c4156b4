package modules

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/internal/wire"
)

// Process is a program to run. No shell reads its arguments.
type Process struct {
	Argv       []string
	Dir, Stdin string
	// Env holds further variables, as NAME=value.
	Env []string
	// User and Group are who it runs as, if not the minion's own.
	User, Group string
	Timeout     time.Duration
	// MergeStderr puts standard error into Output.Stdout.
	MergeStderr bool
}

// Output is what a program printed, and how it ended.
type Output struct {
	Stdout, Stderr string
	Code, PID      int
}

// Exec runs a program. An exit code other than 0 is no error.
func (e *Env) Exec(ctx context.Context, p Process) (Output, error) {
	if p.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, p.Timeout, errors.New("the command timed out after "+p.Timeout.String()))
		defer cancel()
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.Argv[0], p.Argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Dir, strings.NewReader(p.Stdin), &stdout, &stderr
	if p.MergeStderr {
		cmd.Stderr = &stdout
	}
	cmd.Env = append(append(os.Environ(), wire.JIDVariable+"="+e.JID), p.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); ctx.Err() != nil {
		return Output{}, context.Cause(ctx)
	} else if cmd.ProcessState == nil {
		return Output{}, err
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), cmd.ProcessState.Pid()}, nil
}

// Must runs a program and returns its standard output. An exit code other than 0 is an error that quotes what it said.
func (e *Env) Must(ctx context.Context, p Process) (string, error) {
	out, err := e.Exec(ctx, p)
	if err == nil && out.Code != 0 {
		err = fmt.Errorf("%s exited with %d: %s", p.Argv[0], out.Code, strings.TrimSpace(out.Stderr+"\n"+out.Stdout))
	}
	return out.Stdout, err
}
