package runtime

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/wire"
)

// execUninterrupted runs a program that does harm if it is interrupted, such as a package manager. Only the killing of its job
// ends it: when this process stops it goes on, and so it prints to files, not to pipes that would break.
func (e *Env) execUninterrupted(ctx context.Context, p Process) (Output, error) {
	ctx, release, err := slots.Acquire(ctx)
	if err != nil {
		return Output{}, err
	}
	defer release()
	cmd, err := e.command(context.WithoutCancel(ctx), p)
	if err != nil {
		return Output{}, err
	}
	var files [2]*os.File
	for i := range files {
		if files[i], err = os.CreateTemp("", "natron-output"); err != nil {
			return Output{}, err
		}
		defer files[i].Close()
		if err := os.Remove(files[i].Name()); err != nil {
			return Output{}, err
		}
	}
	cmd.Stdout, cmd.Stderr = files[0], files[1]
	if err := cmd.Start(); err != nil {
		return Output{}, err
	}
	ended := make(chan error, 1)
	go func() { ended <- platform.Wait(cmd) }()
	select {
	case err := <-ended:
		if cmd.ProcessState == nil {
			return Output{}, err
		}
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), ErrKilled) && platform.KillGroup(cmd.Process) == nil {
			<-ended
		}
		return Output{}, context.Cause(ctx)
	}
	var printed [2][]byte
	for i, file := range files {
		if printed[i], err = io.ReadAll(io.NewSectionReader(file, 0, wire.MaxReturn)); err != nil {
			return Output{}, err
		}
	}
	return Output{string(printed[0]), string(printed[1]), exitCode(cmd.ProcessState), cmd.Process.Pid}, nil
}
