package cli

import (
	"github.com/spf13/cobra"

	"github.com/natronhq/natron/cmd/internal/dev"
	"github.com/natronhq/natron/internal/config"
)

func (a *app) devCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dev [DIR]",
		Short: "Run a master and some minions over a folder of SLS files",
		Long: "Run a master and some minions in one process, on loopback, with DIR as the state tree and DIR/pillar as pillar.\n" +
			"DIR/*.conf is added to the master's configuration. The minions act on this machine, as you.\n" +
			"It prints a link that opens the console, signed in.",
		Example: "  natron dev examples/demo\n  natron dev --minions lb1,web1 .",
		Args:    cobra.MaximumNArgs(1),
	}
	minions := command.Flags().StringSlice("minions", dev.Minions, "ids of the minions")
	command.RunE = func(command *cobra.Command, args []string) error {
		log, err := a.logger(&config.Common{LogLevel: "warning"})
		if err != nil {
			return err
		}
		return dev.Serve(command.Context(), append(args, ".")[0], *minions, a.stdout, log)
	}
	return command
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Show an event start an orchestration that outlives a killed master",
		Example: "  natron demo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			log, err := a.logger(&config.Common{LogLevel: "error"})
			if err != nil {
				return err
			}
			return dev.Demo(command.Context(), a.stdout, log)
		},
	}
}
