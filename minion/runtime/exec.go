package runtime

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/wire"
)

// Process is a program to run. No shell reads its arguments.
type Process struct {
	Argv       []string
	Dir, Stdin string
	// Env holds further variables, as NAME=value. With CleanEnv they are the only ones.
	Env      []string
	CleanEnv bool
	// User and Group are who it runs as, if not the minion's own.
	User, Group string
	// Umask is in octal digits.
	Umask   string
	Timeout time.Duration
	// MergeStderr puts standard error into Output.Stdout.
	MergeStderr bool
	// Background starts it and waits for nothing. Its output is dropped.
	Background bool
}

// Output is what a program printed, and how it ended. The code of one that a signal ended is that signal, negated.
type Output struct {
	Stdout, Stderr string
	Code, PID      int
}

// ErrTimeout is wrapped by the error for a program that was killed at its time limit.
var ErrTimeout = errors.New("timed out")

// Exec runs a program, once it has a slot. An exit code other than 0 is no error. After a time-out the output so far is
// returned too.
func (e *Env) Exec(ctx context.Context, p Process) (Output, error) {
	ctx, release, err := slots.Acquire(ctx)
	if err != nil {
		return Output{}, err
	}
	defer release()
	if p.Background {
		ctx = context.WithoutCancel(ctx)
	} else if p.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("the command %w after %v", ErrTimeout, p.Timeout))
		defer cancel()
	}
	var stdout, stderr capture
	cmd, err := e.start(ctx, p, &stdout, &stderr)
	if errors.Is(err, fs.ErrPermission) && p.Dir != "" {
		if second := e.startInOpenFolder(ctx, p, &stdout, &stderr); second != nil {
			cmd, err = second, nil
		}
	}
	if err != nil {
		return Output{}, err
	}
	if p.Background {
		go func() { _ = platform.Wait(cmd) }() // nobody is left to tell how it ended
		return Output{PID: cmd.Process.Pid}, nil
	}
	err = platform.Wait(cmd)
	if cmd.ProcessState == nil {
		return Output{}, err
	}
	out := Output{stdout.kept.String(), stderr.kept.String(), exitCode(cmd.ProcessState), cmd.ProcessState.Pid()}
	if ctx.Err() != nil && out.Code != 0 {
		return out, context.Cause(ctx)
	}
	if stdout.overflowed || stderr.overflowed {
		return Output{}, fmt.Errorf("the command exited with %d, and printed more than the limit of %d MiB", out.Code, wire.MaxReturn>>20)
	}
	return out, nil
}

func (e *Env) start(ctx context.Context, p Process, stdout, stderr *capture) (*exec.Cmd, error) {
	cmd, err := e.command(ctx, p)
	if err != nil {
		return nil, err
	}
	if !p.Background {
		cmd.Stdout, cmd.Stderr = stdout, stderr
		if p.MergeStderr {
			cmd.Stderr = stdout
		}
	}
	return cmd, cmd.Start()
}

// startInOpenFolder starts a program whose user may enter its working folder, but not one above that, or returns nil.
// Salt enters the folder before it changes user, and Go after, so on Linux the child goes there by a descriptor.
func (e *Env) startInOpenFolder(ctx context.Context, p Process, stdout, stderr *capture) *exec.Cmd {
	dir, err := os.Open(p.Dir)
	if err != nil {
		return nil
	}
	defer dir.Close()
	p.Dir = fmt.Sprintf("/proc/self/fd/%d", dir.Fd())
	cmd, err := e.start(ctx, p, stdout, stderr)
	if err != nil {
		return nil
	}
	return cmd
}

func (e *Env) command(ctx context.Context, p Process) (*exec.Cmd, error) {
	if len(p.Argv) == 0 {
		return nil, errors.New("the command is empty")
	}
	if p.Dir != "" {
		if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("the working folder %s does not exist", p.Dir)
		}
	}
	if e.Environ.Changed().Has("PATH") && !p.CleanEnv { // so that the program itself is looked for there
		p.Env = append([]string{"PATH=" + e.Environ.Path()}, p.Env...)
	}
	cmd, err := p.launcher(ctx)
	if err != nil {
		return nil, err
	}
	cmd.Cancel = func() error { return platform.KillGroup(cmd.Process) }
	cmd.Dir, cmd.Env = p.Dir, []string{}
	if p.Stdin != "" {
		cmd.Stdin = strings.NewReader(p.Stdin)
	}
	if !p.CleanEnv {
		cmd.Env = append(e.Environ.Pairs(), wire.JIDVariable+"="+e.JID)
	}
	// A daemon that the program started may hold its output open for ever.
	cmd.WaitDelay = time.Second
	err = runAs(cmd, cmp.Or(p.User, e.RunAs), p.Group)
	cmd.Env = append(cmd.Env, p.Env...)
	return cmd, err
}

// capture keeps output up to the size of a return, and lets the program go on beyond that.
type capture struct {
	kept       bytes.Buffer
	overflowed bool
}

func (c *capture) Write(data []byte) (int, error) {
	c.overflowed = c.overflowed || c.kept.Len()+len(data) > wire.MaxReturn
	if c.overflowed {
		return len(data), nil
	}
	return c.kept.Write(data)
}

// Must runs a program and returns its standard output. An exit code other than 0 is an error that quotes what it said.
func (e *Env) Must(ctx context.Context, p Process) (string, error) {
	out, err := e.Exec(ctx, p)
	if err == nil && out.Code != 0 {
		err = fmt.Errorf("%s exited with %d: %s", p.Argv[0], out.Code, strings.TrimSpace(out.Stderr+"\n"+out.Stdout))
	}
	return out.Stdout, err
}

// RunAsAccount returns the named user, or the minion's own.
func RunAsAccount(name string) (*user.User, error) {
	if name == "" {
		return user.Current()
	}
	return user.Lookup(name)
}
