package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

func (a *app) orchCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:     "orch",
		Short:   "List, watch, steer, check and test orchestrations",
		Example: "  natron orch list --status waiting\n  natron orch approve 20261231100000000000 gate",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(
		a.orchList(), a.orchShow(), a.orchWatch(), a.orchGraph(), a.orchRetry(), a.orchCheck(), a.orchTest(),
		a.orchSteer(record.Approve, "approved", "JID [STEP]", "Approve a step that waits for it"),
		a.orchSteer(record.Deny, "denied", "JID [STEP]", "Fail a step that waits for approval"),
		a.orchSteer(record.Pause, "paused", "JID", "Let a run start no further step until it is resumed"),
		a.orchSteer(record.Resume, "resumed", "JID", "Let a paused run go on"),
		a.orchSteer(record.Cancel, "cancelled", "JID", "End a run's jobs, and start only its steps with always; a second cancel ends those too"),
	)
	return []*cobra.Command{command}
}

// onRun returns a command whose first argument is a run's id.
func (a *app) onRun(use, short string, f func(ctx context.Context, c *client.Client, args []string) error) *cobra.Command {
	words := strings.Fields(use)
	return &cobra.Command{
		Use: use, Short: short, Example: "  natron orch " + words[0] + " 20261231100000000000",
		Args: cobra.MatchAll(needs(1), cobra.MaximumNArgs(len(words)-1)),
		RunE: func(command *cobra.Command, args []string) error {
			return a.withClient(func(c *client.Client) error { return f(command.Context(), c, args) })
		},
	}
}

func (a *app) orchList() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List runs, newest first", Example: "  natron orch list --status failed", Args: cobra.NoArgs}
	printer, flags, asked := a.printer(command), command.Flags(), runners.RunListArgs{}
	flags.StringVar(&asked.Status, "status", "", "only runs that are "+strings.Join(runners.RunStatuses, ", "))
	flags.StringVar(&asked.SLS, "sls", "", "only runs of an SLS that matches this `glob`")
	flags.StringVar(&asked.User, "user", "", "only runs of a user who matches this `glob`")
	flags.StringVar(&asked.Key, "key", "", "only runs whose rule had a key that matches this `glob`")
	flags.StringVar(&asked.Since, "since", "", "only runs that began within so long (2h, 7d), or from a `time` on")
	flags.StringVar(&asked.Until, "until", "", "only runs that began more than so long ago, or before a `time`")
	flags.StringVar(&asked.Before, "before", "", "only runs that are older than the one with this `id`")
	flags.IntVar(&asked.Limit, "limit", 0, "only the newest so many")
	command.RunE = func(command *cobra.Command, _ []string) error {
		filter, err := asked.Filter()
		if err != nil {
			return err
		}
		return a.withClient(func(c *client.Client) error {
			runs, err := bus.Call(command.Context(), c.Client, wire.ListRuns, filter)
			if err != nil {
				return err
			}
			return printRuns(printer, runs)
		})
	}
	return command
}

func (a *app) orchShow() *cobra.Command {
	var show func(wire.RunView) error
	command := a.onRun("show JID", "Show how a run and each of its steps stand", func(ctx context.Context, c *client.Client, args []string) error {
		run, err := bus.Call(ctx, c.Client, wire.ShowRun, wire.RunQuery{JID: args[0]})
		if err != nil {
			return err
		}
		return show(run)
	})
	printer := a.printer(command)
	show = func(run wire.RunView) error { return printRun(printer, run) }
	return command
}

func (a *app) orchGraph() *cobra.Command {
	var format string
	command := a.onRun("graph JID", "Print a run's steps and requisites as a graph", func(ctx context.Context, c *client.Client, args []string) error {
		draw := map[string]func(wire.RunView) string{"mermaid": runAsMermaid, "dot": runAsDOT}[strings.ToLower(format)]
		if draw == nil {
			return fmt.Errorf("the format is %q, want mermaid or dot", format)
		}
		run, err := bus.Call(ctx, c.Client, wire.ShowRun, wire.RunQuery{JID: args[0]})
		if err == nil {
			_, err = fmt.Fprint(a.stdout, draw(run))
		}
		return err
	})
	command.Flags().StringVar(&format, "format", "mermaid", "mermaid or dot")
	return command
}

// following returns a command that waits for a run's end and prints its result, given what finds the job to wait for.
func (a *app) following(use, short string, job func(ctx context.Context, c *client.Client, jid string) (string, error)) *cobra.Command {
	var follow func(ctx context.Context, c *client.Client, jid, job string) error
	command := a.onRun(use, short, func(ctx context.Context, c *client.Client, args []string) error {
		awaited, err := job(ctx, c, args[0])
		if err != nil {
			return err
		}
		return follow(ctx, c, args[0], awaited)
	})
	printer := a.printer(command)
	follow = func(ctx context.Context, c *client.Client, jid, job string) error {
		return a.followRun(ctx, c, printer, jid, job)
	}
	return command
}

func jobOfRun(ctx context.Context, c *client.Client, jid string) (string, error) {
	run, err := bus.Call(ctx, c.Client, wire.ShowRun, wire.RunQuery{JID: jid, Brief: true})
	return run.Job, err
}

func (a *app) orchWatch() *cobra.Command {
	return a.following("watch JID", "Follow a run to its end, and print its result", jobOfRun)
}

func (a *app) orchRetry() *cobra.Command {
	var from string
	var failedOnly bool
	command := a.following("retry JID", "Run an ended run again from its failed steps, and wait for its end",
		func(ctx context.Context, c *client.Client, jid string) (string, error) {
			args := fn.Call(jid)
			if from != "" {
				args = args.With("from", from)
			}
			if failedOnly {
				args = args.With("failed_only", true)
			}
			started, err := c.Submit(ctx, wire.Spec{Kind: wire.Runner, Call: wire.CallOf(orchestrate.RetryRunner, args)})
			return started.JID, err
		})
	command.Flags().StringVar(&from, "from", "", "run this `STEP` and all after it again, also those that succeeded")
	command.Flags().BoolVar(&failedOnly, "failed-only", false, "keep every step that succeeded, also if a rollback may have undone it")
	return command
}

// orchSteer goes through a runner, so that the word is given once and recorded with its user.
func (a *app) orchSteer(verb record.Verb, done, arguments, short string) *cobra.Command {
	var comment string
	command := a.onRun(string(verb)+" "+arguments, short, func(ctx context.Context, c *client.Client, args []string) error {
		call := fn.Call(args[0])
		if len(args) > 1 {
			call = call.With("step", args[1])
		}
		if comment != "" {
			call = call.With("comment", comment)
		}
		if _, err := c.Call(ctx, wire.Runner, wire.CallOf("orch."+string(verb), call)); err != nil {
			return err
		}
		if verb == record.Cancel {
			if err := a.awaitCancel(ctx, c, args[0]); err != nil {
				return err
			}
		}
		_, err := fmt.Fprintf(a.stdout, "%s: %s\n", strings.Join(args, " "), done)
		return err
	})
	if verb == record.Approve || verb == record.Deny {
		command.Flags().StringVar(&comment, "comment", "", "`text` to record with the answer")
	}
	return command
}

// awaitCancel waits for the end of a run that has been cancelled, and says so if only a person may bring that about.
func (a *app) awaitCancel(ctx context.Context, c *client.Client, jid string) error {
	run, err := bus.Call(ctx, c.Client, wire.ShowRun, wire.RunQuery{JID: jid, Brief: true})
	if errors.Is(err, fs.ErrPermission) {
		fmt.Fprintln(a.stderr, "The run may not have ended yet: waiting for that needs the permission @jobs.")
		return nil
	} else if err != nil {
		return err
	}
	if run.Status == record.Paused || run.Status == record.Waiting {
		fmt.Fprintf(a.stderr, "The run is cancelled, and %s. It ends after its steps with always, if it has any; a second cancel ends those too.\n", run.Status)
	}
	return c.Await(ctx, run.Job, func(wire.Return) error { return nil })
}
