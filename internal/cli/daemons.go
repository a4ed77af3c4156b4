package cli

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/master"
	"github.com/natronhq/natron/internal/platform"
	"github.com/natronhq/natron/minion"
)

// daemonFlags are Salt's flags for a daemon.
type daemonFlags struct {
	detach           bool
	logFile, pidFile string
}

func daemonCommand(role string) (*cobra.Command, *daemonFlags) {
	command, d := &cobra.Command{
		Use:     role,
		Short:   fmt.Sprintf("Run a %s (salt-%[1]s)", role),
		Example: fmt.Sprintf("  natron %s -c /etc/salt -l info", role),
		Args:    cobra.NoArgs,
	}, &daemonFlags{}
	command.Flags().BoolVarP(&d.detach, "daemon", "d", false, "run in the background, and log to var/log/natron/"+role)
	command.Flags().StringVar(&d.logFile, "log-file", "", "log to this file too")
	command.Flags().StringVar(&d.pidFile, "pid-file", "", "write the process id to this file")
	return command, d
}

// below returns a configured path, which lies below root_dir as in Salt.
func below(cfg *config.Common, path string) string {
	if rest, err := filepath.Rel(cfg.RootDir, path); path == "" || err == nil && filepath.IsLocal(rest) {
		return path
	}
	return filepath.Join(cfg.RootDir, path)
}

func openLog(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// serve runs a daemon with a logger that has given the configuration's warnings.
func (a *app) serve(role string, cfg *config.Common, d *daemonFlags, run func(*slog.Logger) error) error {
	if err := cmp.Or(cfg.CheckUser(), platform.PreparePrivate(cfg.DataDir)); err != nil {
		return err
	}
	logPath, pidPath := cmp.Or(d.logFile, below(cfg, cfg.LogFile)), cmp.Or(d.pidFile, below(cfg, cfg.PidFile))
	if d.detach {
		args := []string{role, "--config-dir", cfg.Dir, "--log-level", a.logLevel, "--pid-file", pidPath, "--log-file", os.DevNull}
		return detach(args, cmp.Or(logPath, filepath.Join(cfg.RootDir, "var", "log", "natron", role)))
	}
	logged := *a
	if logPath != "" {
		file, err := openLog(logPath)
		if err != nil {
			return err
		}
		defer file.Close()
		logged.stderr = io.MultiWriter(a.stderr, file)
	}
	log, err := logged.logger(cfg)
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	if pidPath != "" {
		release, err := writePid(pidPath)
		if err != nil {
			return err
		}
		defer release()
	}
	return run(log)
}

func (a *app) masterCommand() *cobra.Command {
	command, flags := daemonCommand("master")
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := config.LoadMaster(config.Dir(a.configDir))
		if err != nil {
			return err
		}
		return a.serve("master", &cfg.Common, flags, func(log *slog.Logger) error {
			ready := func() { log.Info("the master is ready", "address", cfg.LocalAddress(), "data", cfg.DataDir) }
			return master.Run(command.Context(), cfg, master.Options{Log: log, Ready: ready})
		})
	}
	return command
}

func (a *app) minionCommand() *cobra.Command {
	command, flags := daemonCommand("minion")
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := config.LoadMinion(config.Dir(a.configDir))
		if err != nil {
			return err
		}
		return a.serve("minion", &cfg.Common, flags, func(log *slog.Logger) error {
			if err := cfg.RememberID(); err != nil {
				log.Warn("the minion's id will change if the host is renamed", "cause", err)
			}
			return minion.Run(command.Context(), cfg, log)
		})
	}
	return command
}
