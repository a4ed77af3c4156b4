package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/wire"
)

// redrawTime is the pause between two drawings of a run's progress. A run that ends within it draws none.
const redrawTime = 200 * time.Millisecond

// followRun waits for the job that a run's end answers, and prints its result. On a terminal it draws progress
// meanwhile.
func (a *app) followRun(ctx context.Context, c *client.Client, printer *output.Printer, jid, job string) error {
	drawing, stop := context.WithCancel(ctx)
	var drawer sync.WaitGroup
	if terminal, ok := a.stderr.(*os.File); ok && isTerminal(terminal) && isTerminal(a.stdout) && os.Getenv("TERM") != "dumb" && printer.Format != "quiet" {
		drawer.Go(func() { drawProgress(drawing, c, terminal, jid) })
	}
	var result wire.Return
	err := c.Await(ctx, job, func(ret wire.Return) error {
		result = ret
		return nil
	})
	stop()
	drawer.Wait()
	if waitBrokenOff(err) {
		fmt.Fprintf(a.stderr, "\nThe run goes on.\n  To attach: natron orch watch %s\n  To cancel: natron orch cancel %[1]s\n", jid)
	}
	if err != nil {
		return err
	}
	return printResult(printer, result)
}

// drawProgress redraws a run until the context ends. The cursor rests at the drawing's top, so whatever else is written
// to the terminal takes the drawing's place.
func drawProgress(ctx context.Context, c *client.Client, terminal *os.File, jid string) {
	const eraseBelow, eraseRest, noWrap, wrap = "\x1b[J", "\x1b[K", "\x1b[?7l", "\x1b[?7h"
	defer fmt.Fprint(terminal, "\r"+eraseBelow)
	for pause := redrawTime; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		asked := time.Now()
		run, err := bus.Call(ctx, c.Client, wire.ShowRun, wire.RunQuery{JID: jid, Brief: true})
		if err != nil {
			return
		}
		// A very long run is asked for less often, so that watching it does not slow it down.
		pause = min(max(redrawTime, 10*time.Since(asked)), 2*time.Second)
		_, height, err := term.GetSize(int(terminal.Fd()))
		if err != nil || height == 0 {
			height = 24
		}
		lines := progressLines(run, height-2)
		fmt.Fprintf(terminal, "\r%s%s%s\n%s%s\x1b[%dA", noWrap, strings.Join(lines, eraseRest+"\n"), eraseRest, eraseBelow, wrap, len(lines))
	}
}

// progressLines returns a run in at most so many lines, around its first step that has not ended.
func progressLines(run wire.RunView, most int) []string {
	steps, room := run.Steps, max(most-1, 1)
	if len(steps) > room {
		first := slices.IndexFunc(steps, func(step wire.StepView) bool { return step.Ended == 0 })
		if first < 0 {
			first = len(steps)
		}
		first = max(0, min(first-room/3, len(steps)-room))
		steps = steps[first : first+room]
	}
	return append([]string{runHeading(run)}, stepTable(steps)...)
}
