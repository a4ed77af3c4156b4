package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/master"
	"github.com/natronhq/natron/minion"
)

// daemonLogger returns a daemon's logger, which has given the configuration's warnings.
func (a *app) daemonLogger(cfg *config.Common) (*slog.Logger, error) {
	log, err := a.logger(cfg)
	if err != nil {
		return nil, err
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	return log, nil
}

func (a *app) masterCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "master",
		Short:   "Run a master in the foreground (salt-master)",
		Example: "  natron master -c /etc/salt -l info",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := config.LoadMaster(config.Dir(a.configDir))
			if err != nil {
				return err
			}
			log, err := a.daemonLogger(&cfg.Common)
			if err != nil {
				return err
			}
			ready := func() { log.Info("the master is ready", "address", cfg.LocalAddress(), "data", cfg.DataDir) }
			return master.Run(command.Context(), cfg, master.Options{Log: log, Ready: ready})
		},
	}
}

func (a *app) minionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "minion",
		Short:   "Run a minion in the foreground (salt-minion)",
		Example: "  natron minion -c /etc/salt -l info",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cfg, err := config.LoadMinion(config.Dir(a.configDir))
			if err != nil {
				return err
			}
			log, err := a.daemonLogger(&cfg.Common)
			if err != nil {
				return err
			}
			return minion.Run(command.Context(), cfg, log)
		},
	}
}
