// Package cli is the command line.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/internal/wire"
)

// SaltNames maps Salt's commands to the subcommands that take their place.
var SaltNames = map[string]string{
	"salt-master": "master", "salt-minion": "minion", "salt-api": "api",
	"salt": "exec", "salt-run": "run", "salt-call": "call",
	"salt-key": "key", "salt-cp": "cp", "salt-cloud": "cloud", "salt-ssh": "ssh",
}

// app is one run of the program.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	configDir      string
	logLevel       string
	access         access
}

// exitCode ends a command that has already said what went wrong.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// exit returns the error that ends the program with a code.
func exit(code int) error {
	if code == 0 {
		return nil
	}
	if code < 0 || code > 255 {
		code = 1
	}
	return exitCode(code)
}

// Main runs a command line and returns the exit code.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.root()
	name, args := strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args[1:]
	if subcommand, ok := SaltNames[name]; ok {
		args = actAs(root, name, subcommand, args)
	}
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	err = a.access.finish(ctx, err)
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case wire.CutShort(err) && ctx.Err() != nil:
		return 130
	}
	fmt.Fprintf(stderr, "%s: %s\n", name, output.Printable(err.Error()))
	return 1
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "natron",
		Short:         "Events, reactions, orchestrations and minions for Salt trees",
		Example:       "  natron demo\n  natron exec '*' test.ping",
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: a.chooseMaster,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVarP(&a.configDir, "config-dir", "c", "", "folder of the configuration (default $SALT_CONFIG_DIR, or /etc/salt)")
	root.PersistentFlags().StringVarP(&a.logLevel, "log-level", "l", "", "least severity to log: debug, info, warning, error or quiet")
	root.AddCommand(
		a.masterCommand(), a.minionCommand(), a.execCommand(), a.runCommand(), a.callCommand(), a.keyCommand(),
		a.eventCommand(), a.apiCommand(), a.devCommand(), a.demoCommand(),
	)
	root.AddCommand(slices.Concat(a.ruleCommands(), a.pauseCommands(), a.orchCommands(), a.cpCommands(), a.sshCommands(), a.cloudCommands(), a.clusterCommands())...)
	root.AddCommand(a.loginCommands()...)
	root.AddCommand(a.checkCommand(), a.configCommand(), a.connectionsCommand())
	release := version.Natron()
	for _, command := range append(root.Commands(), root) {
		command.Version = release
		command.Flags().Bool("version", false, "print the version") // declared here so that -v stays free
	}
	root.SetVersionTemplate("natron {{.Version}}\n")
	addOwnCommands(root)
	return root
}

var logLevels = map[string]slog.Level{
	"all": slog.LevelDebug, "garbage": slog.LevelDebug, "trace": slog.LevelDebug, "debug": slog.LevelDebug,
	"profile": slog.LevelInfo, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
	"error": slog.LevelError, "critical": slog.LevelError, "quiet": slog.LevelError + 1,
}

func (a *app) logger(cfg *config.Common) (*slog.Logger, error) {
	handler, err := logHandler(a.stderr, cmp.Or(a.logLevel, cfg.LogLevel), false)
	if err != nil {
		return nil, err
	}
	return slog.New(handler), nil
}
