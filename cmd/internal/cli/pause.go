package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

const (
	reasonUsage = "why, for whoever finds it so"
	keyUsage    = "only this value of the rule's key"
)

func (a *app) pauseCommands() []*cobra.Command {
	pause := a.pauseCommand("natron.pause", "pause", "Hold every reaction, scheduled job, Thorium action and run",
		"  natron pause --reason 'bad release'")
	pause.Flags().String("reason", "", reasonUsage)
	resume := a.pauseCommand("natron.resume", "resume", "End the pause of the master, and start what it held", "  natron resume\n  natron resume --drop")
	resume.Flags().Bool("drop", false, "drop the held reactions, scheduled jobs and Thorium actions; runs still go on")
	return []*cobra.Command{pause, resume}
}

func (a *app) rulePauseCommands() []*cobra.Command {
	pause := a.pauseCommand("reactor.pause", "pause NAME", "Hold the reactions of a rule", "  natron rules pause deploy --key shop --for 2h")
	mute := a.pauseCommand("reactor.mute", "mute NAME", "Drop the reactions of a rule, also those that wait", "  natron rules mute disk --key db1 --for 1d")
	for _, command := range []*cobra.Command{pause, mute} {
		command.Flags().String("key", "", keyUsage)
		command.Flags().String("for", "", "end it after this `TIME`, such as 30m")
		command.Flags().String("reason", "", reasonUsage)
	}
	resume := a.pauseCommand("reactor.resume", "resume NAME", "End the pauses and mutes of a rule", "  natron rules resume deploy --drop")
	resume.Flags().String("key", "", keyUsage)
	resume.Flags().Bool("drop", false, "drop the held reactions")
	return []*cobra.Command{pause, mute, resume, a.rulesQueueCommand()}
}

// pauseCommand goes through a runner, so that the change is made once and recorded with its user.
func (a *app) pauseCommand(runner, use, short, example string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.NoArgs}
	if strings.Contains(use, " ") {
		command.Args = cobra.MatchAll(needs(1), cobra.MaximumNArgs(1))
	}
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.changePause(command, p, wire.CallOf(runner, pauseArguments(command, args, "reason", "key", "for", "drop")))
	}
	return command
}

// pauseArguments returns a command's arguments, and as keywords those of some flags that were given.
func pauseArguments(command *cobra.Command, args []string, flags ...string) fn.Args {
	call := fn.Call(value.Strings(args).Items...)
	for _, name := range flags {
		if command.Flags().Changed(name) {
			call = call.With(name, command.Flags().Lookup(name).Value.String())
		}
	}
	return call
}

func (a *app) changePause(command *cobra.Command, p *output.Printer, call wire.Call) error {
	return a.withClient(func(c *client.Client) error {
		result, err := c.Call(command.Context(), wire.Runner, call)
		if err != nil {
			return err
		}
		outcome, _ := result.(*value.Dict)
		return printRuleReport(p, outcome, outcome.Str("comment")+"\n", 0)
	})
}

func (a *app) rulesQueueCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "queue NAME", Short: "List or drop the reactions of a rule that wait, also of a deleted one",
		Example: "  natron rules queue deploy\n  natron rules queue deploy --key shop --drop", Args: cobra.MatchAll(needs(1), cobra.MaximumNArgs(1)),
	}
	command.Flags().String("key", "", keyUsage)
	limit := command.Flags().Int("limit", 1000, "list only so many of the earliest")
	drop := command.Flags().Bool("drop", false, "drop all of them")
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if *drop && command.Flags().Changed("limit") {
			return errors.New("--drop drops all that waits, and takes no --limit")
		}
		if *drop {
			return a.changePause(command, p, wire.CallOf("reactor.drop", pauseArguments(command, args, "key")))
		}
		return a.withClient(func(c *client.Client) error {
			call := wire.CallOf("reactor.queue", pauseArguments(command, args, "key", "limit"))
			rows, err := bus.Call(command.Context(), c.Client, wire.Consult, wire.Spec{Kind: wire.Runner, Call: call})
			if err != nil {
				return err
			}
			if items, _ := value.Items(rows.V); len(items) == *limit {
				defer fmt.Fprintf(a.stderr, "These are the earliest %d; natron rules list counts all that wait.\n", *limit)
			}
			return printRuleTable(p, rows.V, "reaction", "time", "key", "waits_for", "seq", "tag")
		})
	}
	return command
}

// printPauses writes a line for each pause, after an empty one.
func printPauses(p *output.Printer, lines []string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := fmt.Fprintf(p.Out, "\n%s\n", output.Printable(strings.Join(lines, "\n")))
	return err
}

// pausesOfRules returns what the rows of rules say of their pauses, each once.
func pausesOfRules(rows any) (lines []string) {
	items, _ := value.Items(rows)
	for _, row := range items {
		pauses, _ := value.Items(row.(*value.Dict).Get("pauses"))
		for _, item := range pauses {
			pause := item.(*value.Dict)
			if text := pause.Str("text"); pause.Str("rule") != "" || !slices.Contains(lines, text) {
				lines = append(lines, text)
			}
		}
	}
	return lines
}
