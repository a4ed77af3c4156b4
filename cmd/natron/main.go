// Natron is a master, a minion and their commands in one binary. Linked under one of Salt's names, it acts as that
// command.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/natronhq/natron/cmd/internal/cli"
	"github.com/natronhq/natron/internal/host/heap"
)

func main() {
	heap.Pace()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(supervised(ctx, func(ctx context.Context) int { return cli.Main(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr) }))
}
