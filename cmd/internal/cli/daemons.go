package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
	"github.com/natronhq/natron/minion"
)

// daemonFlags are Salt's flags for a daemon.
type daemonFlags struct {
	// detached is set in the process that detach starts.
	detach, detached            bool
	logFile, fileLevel, pidFile string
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
	command.Flags().StringVar(&d.fileLevel, "log-file-level", "", "least severity to log to the file")
	command.Flags().BoolVar(&d.detached, "detached", false, "")
	command.Flags().Lookup("detached").Hidden = true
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

// serve runs a daemon with a logger that has given the configuration's warnings.
func (a *app) serve(role string, cfg *config.Common, d *daemonFlags, run func(*slog.Logger) error) error {
	if err := cmp.Or(cfg.CheckUser(), platform.PreparePrivate(cfg.DataDir)); err != nil {
		return err
	}
	if path := cmp.Or(d.logFile, cfg.LogFile); strings.Contains(path, "://") {
		return fmt.Errorf("Natron lacks logging to %s; name a file, or let the service manager collect standard error", path)
	}
	logPath, pidPath := cmp.Or(d.logFile, below(cfg, cfg.LogFile)), cmp.Or(d.pidFile, below(cfg, cfg.PidFile))
	if d.detach {
		logPath = cmp.Or(logPath, filepath.Join(cfg.RootDir, "var", "log", "natron", role))
		return detach([]string{
			role, "--detached", "--config-dir", cfg.Dir, "--log-level", a.logLevel, "--pid-file", pidPath,
			"--log-file", logPath, "--log-file-level", d.fileLevel,
		}, logPath)
	}
	sinks, err := a.openDaemonLog(cfg, d, logPath)
	if err != nil {
		return err
	}
	defer func() { _ = sinks.close() }() // every line has been written
	log := sinks.logger()
	panics.LogTo(log)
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
	if err = run(log); err == nil || wire.CutShort(err) {
		return err
	}
	return sinks.fatal(err, d.detached)
}

func (a *app) masterCommand() *cobra.Command {
	command, flags := daemonCommand("master")
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := config.LoadMaster(config.Dir(a.configDir))
		if err != nil {
			return err
		}
		return a.serve("master", &cfg.Common, flags, func(log *slog.Logger) error {
			notify := notifier(log)
			ready := func() {
				log.Info("the master is ready", "address", cfg.LocalAddress(), "data", cfg.DataDir)
				notify()
			}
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
			notifier(log)()
			return minion.Run(command.Context(), cfg, log)
		})
	}
	return command
}
