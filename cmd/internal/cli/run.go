package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "run FUNCTION [ARGUMENT...]",
		Short:   "Run a runner on the master (salt-run)",
		Example: "  natron run state.orch deploy pillar='{version: \"1.4\"}'\n  natron run state.event 'salt/job/*'",
	}
	printer := a.printer(command)
	async := command.Flags().Bool("async", false, "print the job's id and do not wait")
	command.Flags().VarP(seconds{new(time.Duration)}, "timeout", "t", "accepted for Salt's sake; a runner has no time limit")
	doc := command.Flags().BoolP("doc", "d", false, "print the documentation of the runners that are named, or of all")
	unparsed := noParseFlag(command)
	a.eauthFlags(command, "a")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *doc {
			return a.printRunnerDocs(command.Context(), printer, value.Strings(args).Items)
		} else if err := needs(1)(command, args); err != nil {
			return err
		}
		ctx, call := command.Context(), callOf(args, *unparsed...)
		return a.withClient(func(c *client.Client) error {
			if call.Fun == "state.event" {
				return a.printEvents(ctx, c, call)
			}
			spec := wire.Spec{Kind: wire.Runner, Call: call}
			started, err := c.Submit(ctx, spec)
			if err != nil {
				return err
			}
			if *async {
				_, err := fmt.Fprintf(a.stdout, "Running in the background as job %s\n", started.JID)
				return err
			}
			if orchestrate.Begins(&spec) {
				return a.followRun(ctx, c, printer, started.JID, started.JID)
			}
			return a.await(ctx, c, started.JID, func(ret wire.Return) error { return printResult(printer, ret) })
		})
	}
	return command
}

// printRunnerDocs asks the master, which knows the runners in Python too. Without one it prints the built-in ones.
func (a *app) printRunnerDocs(ctx context.Context, printer *output.Printer, patterns []any) error {
	reached := false
	err := a.withClient(func(c *client.Client) error {
		reached = true
		started, err := c.Submit(ctx, wire.Spec{Kind: wire.Runner, Call: wire.CallOf("doc.runner", fn.Call(patterns...))})
		if err != nil {
			return err
		}
		return a.await(ctx, c, started.JID, func(ret wire.Return) error { return printResult(printer, ret) })
	})
	if reached {
		return err
	}
	fmt.Fprintf(a.stderr, "These are only the built-in runners: %v\n", err)
	return printer.Print(modules.Documentation(runners.Tables()[wire.Runner], patterns))
}

// printResult prints what a function on the master returned, and ends with its exit code.
func printResult(printer *output.Printer, ret wire.Return) error {
	if ret.Raised {
		return errors.New(value.Str(ret.Value.V))
	}
	return cmp.Or(printer.Print(ret.Value.V), exit(ret.Code))
}
