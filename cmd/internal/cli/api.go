package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/master/api"
)

func (a *app) apiCommand() *cobra.Command {
	command, flags := daemonCommand("api")
	command.Short = "Stand in for salt-api; the master serves the API itself"
	command.Long = "The master serves the HTTP API whenever rest_cherrypy is configured. This command is for the units and scripts that\n" +
		"start salt-api: it checks the API's configuration, and then runs until it is stopped and logs whether the API answers."
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := config.LoadMaster(config.Dir(a.configDir))
		if err != nil {
			return err
		}
		web, err := api.LoadConfig(cfg)
		if err != nil {
			return err
		} else if web == nil {
			return fmt.Errorf("the API is off: the master's configuration in %s has no rest_cherrypy", cfg.Dir)
		}
		own := cfg.Common
		own.LogFile, own.PidFile = web.LogFile, web.PidFile
		return a.serve("api", &own, flags, func(log *slog.Logger) error {
			notifier(log)()
			logAPIStatus(command.Context(), web.Address(), log)
			return nil
		})
	}
	return command
}

// logAPIStatus logs each change in whether the API's address is listened on, until the context ends.
func logAPIStatus(ctx context.Context, address string, log *slog.Logger) {
	const interval = 10 * time.Second
	for first, was := true, false; ; first = false {
		conn, err := (&net.Dialer{Timeout: interval}).DialContext(ctx, "tcp", address)
		switch up := err == nil; {
		case ctx.Err() != nil, !first && up == was:
		case up:
			log.Info("the master serves the API, and reads its configuration when it starts", "address", address)
		default:
			log.Warn("the API does not answer; the master serves it, so start or restart that", "address", address)
		}
		was = err == nil
		if was {
			_ = conn.Close() // nothing was sent
		}
		if clock.Sleep(ctx, interval) != nil {
			return
		}
	}
}
