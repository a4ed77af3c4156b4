package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/output"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run FUNCTION [ARGUMENT...]",
		Short:   "Run a runner on the master (salt-run)",
		Example: "  natron run state.orch deploy pillar='{version: \"1.4\"}'\n  natron run state.event 'salt/job/*'",
		Args:    needs(1),
	}
	printer := a.printer(command)
	async := command.Flags().Bool("async", false, "print the job's id and do not wait")
	command.Flags().VarP(seconds{new(time.Duration)}, "timeout", "t", "accepted for Salt's sake; a runner has no time limit")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, call := command.Context(), callOf(args)
		return a.withClient(func(c *client.Client) error {
			if call.Fun == "state.event" {
				return a.printEvents(ctx, c, call)
			}
			started, err := c.Submit(ctx, wire.Spec{Kind: wire.Runner, Call: call})
			if err != nil {
				return err
			}
			if *async {
				_, err := fmt.Fprintf(a.stdout, "Running in the background as job %s\n", started.JID)
				return err
			}
			return a.await(ctx, c, started.JID, func(ret wire.Return) error { return printResult(printer, ret) })
		})
	}
	return command
}

// printResult prints what a function on the master returned, and ends with its exit code.
func printResult(printer *output.Printer, ret wire.Return) error {
	if ret.Raised {
		return errors.New(value.Str(ret.Value.V))
	}
	return cmp.Or(printer.Print(ret.Value.V), exit(ret.Code))
}

var errEnough = errors.New("enough events")

// printEvents is state.event: a tag, a tab and the data as JSON, one event a line.
func (a *app) printEvents(ctx context.Context, c *client.Client, call wire.Call) error {
	args, err := fn.Bind[runners.EventArgs](call.Arguments())
	if err != nil {
		return fmt.Errorf("%s: %w", call.Fun, err)
	}
	var layout value.JSON
	if args.Pretty {
		layout = value.JSON{Indent: 4, SortKeys: true}
	}
	var lines []byte
	err = c.Follow(ctx, args.Tag, func(events []wire.Logged) error {
		lines = lines[:0]
		for i := 0; i < len(events) && args.Count != 0; i++ {
			if args.Count--; !args.Quiet {
				lines = append(layout.Append(append(append(lines, events[i].Tag...), '\t'), events[i].Data), '\n')
			}
		}
		if _, err := a.stdout.Write(lines); err != nil || args.Count != 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
