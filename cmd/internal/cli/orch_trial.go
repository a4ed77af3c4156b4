package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/simulation"
	"github.com/natronhq/natron/reactor"
)

func (a *app) orchTest() *cobra.Command {
	command := &cobra.Command{
		Use: "test --file FILE", Short: "Run orchestrations against stated minions on a simulated clock; needs no master",
		Example: "  natron orch test --file orch_test.yaml", Args: cobra.NoArgs,
	}
	file := command.Flags().String("file", "", "YAML list of runs, each with what happens to it and how it should end")
	runPython := command.Flags().Bool("run-python", false, "let templates run the site's Python, with whatever effects it has")
	_ = command.MarkFlagRequired("file") // it exists
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		data, err := os.ReadFile(*file)
		if err != nil {
			return err
		}
		tests, err := simulation.ReadTests(*file, source.Decode(data))
		if err != nil {
			return err
		}
		var effects reactor.Effects
		_, site, err := a.simulatedSite(simulation.Dry{Effect: effects.Add, RunPython: *runPython})
		if err != nil {
			return err
		}
		rows, code := value.NewList(), 0
		var text strings.Builder
		for _, test := range tests {
			row, err := site.Run(command.Context(), test)
			if err != nil {
				return err
			}
			row.Set("effects", value.Mask(value.NewList(effects.Take()...)))
			rows.Items = append(rows.Items, row)
			if writeOrchTest(&text, *file, row); row.Get("passed") != true {
				code = 1
			}
		}
		return printRuleReport(p, rows, text.String(), code)
	}
	return command
}

func (a *app) simulatedSite(dry simulation.Dry) (*config.Master, *simulation.Site, error) {
	cfg, err := config.LoadMaster(config.Dir(a.configDir))
	if err != nil {
		return nil, nil, err
	}
	log, err := a.logger(&cfg.Common)
	if err != nil {
		return nil, nil, err
	}
	site, err := simulation.NewSite(cfg, log, dry)
	return cfg, site, err
}

func writeOrchTest(text *strings.Builder, file string, row *value.Dict) {
	passed := row.Get("passed") == true
	fmt.Fprintf(text, "%s:%s: %s %s\n", file, row.Str("line"), map[bool]string{true: "ok", false: "FAILED"}[passed], row.Str("name"))
	faults, _ := value.Items(row.Get("faults"))
	for _, fault := range faults {
		fmt.Fprintf(text, "  %s\n", value.Str(fault))
	}
	if !passed {
		writeTestedSteps(text, "    ", row)
	}
	writeTrialEffects(text, row)
}

func writeTestedSteps(text *strings.Builder, indent string, run *value.Dict) {
	for name, step := range run.Dict("steps").All() {
		step := step.(*value.Dict)
		line := fmt.Sprintf("%s%s %s", indent, value.Str(name), step.Str("status"))
		if comment := step.Str("comment"); step.Str("status") != "succeeded" && comment != "" {
			line += ": " + strings.Join(strings.Fields(comment), " ")
		}
		fmt.Fprintln(text, line)
		writeTestedSteps(text, indent+"  ", step)
	}
}
