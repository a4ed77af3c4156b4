package cli

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/reactions"
	"github.com/natronhq/natron/master/simulation"
	"github.com/natronhq/natron/reactor"
)

func (a *app) ruleCommands() []*cobra.Command {
	command := &cobra.Command{
		Use: "rules", Short: "List, check, try and pause reactor rules, and retry what failed",
		Example: "  natron rules check\n  natron rules test deploy/start version=7",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.rulesListCommand(), a.rulesCheckCommand(), a.rulesTestCommand(), a.rulesFailedCommand(), a.rulesRetryCommand())
	command.AddCommand(a.rulePauseCommands()...)
	return []*cobra.Command{command}
}

func (a *app) rulesListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "Show the rules in force, with their counts and their lag in seconds",
		Example: "  natron rules list --out=json", Args: cobra.NoArgs,
	}
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.withClient(func(c *client.Client) error {
			rows, err := bus.Call(command.Context(), c.Client, wire.RuleStatus, wire.Nothing{})
			if err != nil {
				return err
			}
			err = printRuleTable(p, rows.V, "rule", "fired", "failed", "waiting", "running", "lag", "keys", "state", "tags")
			if err != nil || p.Format != "" {
				return err
			}
			if err := printRuleReport(p, nil, shadowText(rows.V), 0); err != nil {
				return err
			}
			return printPauses(p, pausesOfRules(rows.V))
		})
	}
	return command
}

// shadowText has a line for each shadow rule.
func shadowText(rows any) (text string) {
	for _, row := range trialRows(rows) {
		switch {
		case row.Has("last_shadowed"):
			text += fmt.Sprintf("The rule %q is a shadow, and last %s\n", row.Str("rule"), output.Printable(row.Str("last_shadowed")))
		case row.Has("shadow"):
			text += fmt.Sprintf("The rule %q is a shadow, and has had nothing to dispatch.\n", row.Str("rule"))
		}
	}
	return text
}

func (a *app) rulesFailedCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "failed", Short: "Show the failed reactions that have not been retried",
		Example: "  natron rules failed --limit 10", Args: cobra.NoArgs,
	}
	limit := command.Flags().Int("limit", 1000, "show only so many of the latest")
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *limit < 1 {
			return fmt.Errorf("--limit is %d, want 1 or more", *limit)
		}
		return a.withClient(func(c *client.Client) error {
			rows, err := bus.Call(command.Context(), c.Client, wire.RuleFailures, *limit)
			if err != nil {
				return err
			}
			return printRuleTable(p, rows.V, "reaction", "time", "rule", "tag", "cause")
		})
	}
	return command
}

func (a *app) rulesRetryCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "retry ID", Short: "Repeat what failed of a reaction, with its event and the files as they are now",
		Example: "  natron rules retry 4711", Args: cobra.ExactArgs(1),
	}
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		id, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil {
			return fmt.Errorf("the id is %q, want a number from natron rules failed", args[0])
		}
		return a.withClient(func(c *client.Client) error {
			retry, err := bus.Call(command.Context(), c.Client, wire.RuleRetry, wire.ReactionRetry{Reaction: id, Request: rand.Uint64(), User: client.User()})
			switch {
			case err != nil:
			case p.Format != "":
				err = p.Print(value.NewDict("reaction", id, "retry", retry))
			case retry == 0:
				_, err = fmt.Fprintln(a.stdout, "The rule has taken the event, and does not react now.")
			default:
				_, err = fmt.Fprintf(a.stdout, "The reaction %d is retried as %d.\n", id, retry)
			}
			return err
		})
	}
	return command
}

func (a *app) rulesCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check", Short: "Check the configured rules and their files; needs no master",
		Example: "  natron rules check -c ./etc --strict", Args: cobra.NoArgs,
	}
	strict := command.Flags().Bool("strict", false, "fail on warnings too")
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, simulated, err := a.simulatedSite(simulation.Dry{Effect: func(wire.Call) {}})
		if err != nil {
			return err
		}
		site, err := reactions.DrySite(simulated)
		if err != nil {
			return err
		}
		var found findings
		list, err := reactor.ReadRules(cfg.Files)
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			for _, err := range joined.Unwrap() {
				found.add("error", err)
			}
		} else if err != nil {
			found.add("error", err)
		}
		tree := site.Open()
		for _, finding := range tree.Inspect(command.Context(), list) {
			found.add(map[bool]string{true: "warning", false: "error"}[finding.Warning], finding.Err)
		}
		for _, run := range tree.Runs {
			checked, err := simulated.Check(command.Context(), run, false)
			if err != nil {
				return err
			}
			for _, fault := range checked.Errors {
				found.add("error", fault)
			}
		}
		return found.print(p, fmt.Sprint("Rules checked: ", len(list)), *strict)
	}
	return command
}

// printRuleReport prints the rows in the format that was asked for, or else the text, and exits with a code.
func printRuleReport(p *output.Printer, rows any, text string, code int) (err error) {
	if p.Format != "" {
		err = p.Print(rows)
	} else {
		_, err = io.WriteString(p.Out, output.Printable(text))
	}
	if err != nil {
		return err
	}
	return exit(code)
}

func printRuleTable(p *output.Printer, rows any, columns ...string) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ToUpper(strings.Join(columns, "\t")))
	items, _ := value.Items(rows)
	for _, row := range items {
		var cells []string
		for _, column := range columns {
			cell := row.(*value.Dict).Get(column)
			if list, ok := value.Items(cell); ok {
				cell = strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(list), "["), "]")
			}
			cells = append(cells, strings.Join(strings.Fields(value.Str(cell)), " "))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
	return printRuleReport(p, rows, text.String(), 0)
}
