package main

import (
	"context"

	"golang.org/x/sys/windows/svc"
)

// supervised runs the program, and answers the service manager if that has started it.
func supervised(ctx context.Context, run func(context.Context) int) int {
	if managed, err := svc.IsWindowsService(); err != nil || !managed {
		return run(ctx)
	}
	if svc.Run("natron", service(run)) != nil {
		return 1
	}
	return 0
}

type service func(context.Context) int

func (run service) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (own bool, code uint32) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ended := make(chan int)
	go func() { ended <- run(ctx) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case code := <-ended:
			return code != 0, uint32(code)
		case request := <-requests:
			switch request.Cmd {
			case svc.Interrogate:
				status <- request.CurrentStatus
			case svc.Stop, svc.Shutdown:
				status <- svc.Status{State: svc.StopPending, WaitHint: 60_000} // milliseconds, for a running state to end
				stop()
			}
		}
	}
}
