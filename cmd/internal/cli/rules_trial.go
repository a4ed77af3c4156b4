package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/reactions"
	"github.com/natronhq/natron/master/simulation"
	"github.com/natronhq/natron/reactor"
)

func (a *app) rulesTestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test {TAG [KEY=VALUE...] | --file FILE | --since TIME}",
		Short: "Show what the configured rules would dispatch, and dispatch nothing",
		Example: "  natron rules test disk/full used=97 --id web1 --grains '{role: web}'\n" +
			"  natron rules test --file rules_test.yaml\n  natron rules test --since 24h",
	}
	flags := command.Flags()
	file := flags.String("file", "", "YAML list of events and the reactions that they should have")
	since := flags.String("since", "", "try the master's stored events of so long, such as 24h")
	id := flags.String("id", "", "minion that sends the event")
	grains := flags.String("grains", "{}", "that minion's grains, as a map")
	at := flags.String("at", "", "date and time of the event, such as 2030-01-31T17:00:00Z; by default now")
	runPython := flags.Bool("run-python", false, "run the site's Python too, with whatever effects it has")
	for _, other := range []string{"id", "grains", "at"} {
		command.MarkFlagsMutuallyExclusive("file", "since", other)
	}
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if (len(args) > 0) == (*file != "" || *since != "") {
			return fmt.Errorf("give an event, --file or --since; usage: %s", command.UseLine())
		}
		var effects reactor.Effects
		cfg, simulated, err := a.simulatedSite(simulation.Dry{Effect: effects.Add, RunPython: *runPython})
		if err != nil {
			return err
		}
		site, err := reactions.DrySite(simulated)
		if err != nil {
			return err
		}
		list, err := reactor.ReadRules(cfg.Files)
		if err != nil {
			return err
		}
		ctx, trial := command.Context(), reactor.NewTrial(site, list, &effects)
		var rows *value.List
		switch {
		case *file != "":
			return runRuleScenario(ctx, p, trial, *file)
		case *since != "":
			rows, err = a.tryRuleHistory(ctx, trial, *since)
		default:
			rows, err = tryRuleEvent(ctx, trial, args, *id, *grains, *at)
		}
		if err != nil {
			return err
		}
		return printRuleReport(p, rows, trialText(rows), map[bool]int{true: 1}[trial.Failed])
	}
	return command
}

func tryRuleEvent(ctx context.Context, trial *reactor.Trial, words []string, id, grainsText, at string) (*value.List, error) {
	moment := reactor.Moment{Time: time.Now()}
	if at != "" {
		if err := moment.Set(at); err != nil {
			return nil, fmt.Errorf("--at is %q, %w", at, err)
		}
	}
	grains, ok := yaml.Argument(grainsText).(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("--grains is %q, want a map such as '{role: web}'", grainsText)
	}
	if grains.Len() > 0 && id == "" {
		return nil, errors.New("--grains needs --id, since only a minion has grains")
	}
	data, err := eventData(words[1:])
	if err == nil {
		err = wire.Operator().CheckEvent(words[0], data)
	}
	if err != nil {
		return nil, err
	}
	return trial.Alone(ctx, reactor.NewEvent(words[0], data, id, moment.Time), grains), nil
}

func runRuleScenario(ctx context.Context, p *output.Printer, trial *reactor.Trial, file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	rows, passed, err := trial.Scenario(ctx, file, source.Decode(data), time.Now())
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, row := range trialRows(rows) {
		verdict := map[bool]string{true: "ok", false: "FAILED"}[row.Get("passed") == true]
		fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprintf("%s:%s: %s %s", file, row.Str("line"), verdict, row.Str("tag"))))
		for _, kind := range []string{"missing", "unexpected"} {
			for _, reaction := range trialRows(row.Get(kind)) {
				fmt.Fprintf(&text, "  %s: %s\n", kind, value.JSON{}.Format(reaction))
			}
		}
		for _, rule := range trialRows(row.Get("rules")) {
			writeTrialEffects(&text, rule)
		}
	}
	return printRuleReport(p, rows, text.String(), map[bool]int{false: 1}[passed])
}

// tryRuleHistory sends a trial the master's events from some time ago up to now.
func (a *app) tryRuleHistory(ctx context.Context, trial *reactor.Trial, since string) (*value.List, error) {
	age, err := fn.Convert[time.Duration](since)
	if err != nil {
		return nil, fmt.Errorf("--since is %q, %w", since, err)
	}
	rows, now, grains := value.NewList(), clock.Now(), map[string]*value.Dict{"": nil}
	return rows, a.withClient(func(c *client.Client) error {
		var end uint64 // of the log when the trial began
		for cursor := (wire.Cursor{Since: min(-age.Microseconds(), -1)}); ; {
			page, err := bus.Call(ctx, c.Client, wire.Follow, cursor)
			if err != nil {
				return err
			}
			end = cmp.Or(end, page.End)
			if page.Gap {
				fmt.Fprintf(a.stderr, "the events up to %d are past retention, and are not tried\n", page.After)
			}
			for _, event := range page.Events {
				if event.Seq > end {
					page.After = page.End
					break
				}
				if _, known := grains[event.Sender]; !known {
					reply, err := bus.Call(ctx, c.Client, wire.RuleGrains, event.Sender)
					if err != nil {
						return err
					}
					grains[event.Sender], _ = reply.V.(*value.Dict)
				}
				rows.Items = append(rows.Items, trial.Send(ctx, &event, grains[event.Sender])...)
			}
			cursor = (wire.Cursor{After: page.After, NoWait: true})
			if page.After >= page.End {
				rows.Items = append(rows.Items, trial.Advance(ctx, now)...)
				return nil
			}
		}
	})
}

func trialRows(list any) (rows []*value.Dict) {
	items, _ := value.Items(list)
	for _, item := range items {
		rows = append(rows, item.(*value.Dict))
	}
	return rows
}

func trialText(rows *value.List) string {
	if len(rows.Items) == 0 {
		return "No rule reacts.\n"
	}
	var text strings.Builder
	for _, row := range trialRows(rows) {
		if row.Has("seq") {
			fmt.Fprintf(&text, "%s event %s %s: ", row.Str("time"), row.Str("seq"), row.Str("tag"))
		}
		reactions, verdict := trialRows(row.Get("reactions")), "reacts"
		switch {
		case row.Has("why"):
			verdict = "does not react: " + row.Str("why")
		case len(reactions) == 0 && row.Has("errors"):
			verdict = "fails"
		case len(reactions) == 0:
			verdict = "matches, and its files ask for nothing"
		case row.Has("delay"):
			verdict = "reacts after " + strings.TrimSuffix(row.Str("delay"), ".0") + "s"
		}
		if row.Has("shadow") {
			verdict += ", as a shadow that dispatches nothing"
		}
		fmt.Fprintf(&text, "%s %s\n", trialSubject(row), verdict)
		for _, r := range reactions {
			fmt.Fprintf(&text, "  %s\n", reactor.JobText(r))
		}
		for _, kind := range []string{"error", "warning"} {
			messages, _ := value.Items(row.Get(kind + "s"))
			for _, message := range messages {
				fmt.Fprintf(&text, "  %s: %s\n", kind, value.Str(message))
			}
		}
		writeTrialEffects(&text, row)
	}
	return text.String()
}

func writeTrialEffects(text *strings.Builder, row *value.Dict) {
	for _, call := range trialRows(row.Get("effects")) {
		fmt.Fprintf(text, "  a template calls %s, which may have effects and was not run\n", reactor.CallText(call))
	}
}

// trialSubject names a row's rule, and its items.
func trialSubject(row *value.Dict) string {
	switch {
	case row.Has("item"):
		return row.Str("rule") + ", item " + row.Str("item") + ","
	case row.Has("items"):
		return row.Str("rule") + ", for " + row.Str("items") + " of its items,"
	}
	return row.Str("rule")
}
