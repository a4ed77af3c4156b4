package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
)

func (a *app) callCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "call FUNCTION [ARGUMENT...]",
		Short:   "Run a function on this machine (salt-call)",
		Example: "  natron call event.send deploy/done version=7\n  natron call --local grains.items",
		Args:    needs(1),
	}
	printer := a.printer(command)
	local := command.Flags().Bool("local", false, "use this machine's own roots, and no master")
	passthrough := command.Flags().Bool("retcode-passthrough", false, "exit with the function's own code, and not with 1")
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := config.LoadMinion(config.Dir(a.configDir))
		if err != nil {
			return err
		}
		log, err := a.logger(&cfg.Common)
		if err != nil {
			return err
		}
		host, closeHost, err := minion.NewCaller(cfg, *local, log)
		if err != nil {
			return err
		}
		defer closeHost()
		call := callOf(args)
		outcome := host.Env(os.Getenv(wire.JIDVariable), client.User()).Run(command.Context(), call)
		if outcome.Raised {
			return errors.New(value.Str(outcome.Result))
		}
		if f := host.Functions[call.Fun]; f == nil || !f.Is(fn.Reveals) {
			outcome.Result = value.Mask(outcome.Result)
		}
		if outcome.Code != 0 && !*passthrough {
			outcome.Code = 1
		}
		return cmp.Or(printer.Print(value.NewDict("local", outcome.Result)), exit(outcome.Code))
	}
	return command
}
