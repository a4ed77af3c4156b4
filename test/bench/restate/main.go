// Restate is the worker of the benchmark's Restate server: `restate HOST:PORT`. It is a module of its own, so that Natron
// does not depend on Restate's SDK.
package main

import (
	"context"
	"log"
	"log/slog"
	"os"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"
)

// Flow is the service.
type Flow struct{}

// Steps takes so many steps, which do nothing, and returns how many that were. Each is stored before the next begins.
func (Flow) Steps(ctx restate.Context, count int) (taken int, err error) {
	for range count {
		one, err := restate.Run(ctx, func(restate.RunContext) (int, error) { return 1, nil })
		if err != nil {
			return taken, err
		}
		taken += one
	}
	return taken, nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: restate HOST:PORT")
	}
	worker := server.NewRestate().WithLogger(slog.DiscardHandler, true).Bind(restate.Reflect(Flow{}))
	log.Fatal(worker.Start(context.Background(), os.Args[1]))
}
