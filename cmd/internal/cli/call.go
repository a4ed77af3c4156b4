package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
)

// callOverrides are the flags of salt-call that take the place of options.
type callOverrides struct {
	id, master           string
	fileRoot, pillarRoot []string
}

// apply changes a configuration that nothing has seen yet.
func (o callOverrides) apply(cfg *config.Minion) error {
	if o.id != "" {
		if err := wire.CheckID(o.id); err != nil {
			return fmt.Errorf("--id: %w", err)
		}
		cfg.ID = o.id
		cfg.Opts.Set("id", o.id)
	}
	if o.master != "" {
		cfg.Masters = []string{o.master}
		cfg.Opts.Set("master", o.master)
	}
	return cmp.Or(overrideRoots(cfg, "file_roots", &cfg.FileRoots, o.fileRoot), overrideRoots(cfg, "pillar_roots", &cfg.PillarRoots, o.pillarRoot))
}

func overrideRoots(cfg *config.Minion, option string, roots *config.Roots, dirs []string) (err error) {
	if dirs == nil {
		return nil
	}
	for i := range dirs {
		if dirs[i], err = filepath.Abs(dirs[i]); err == nil {
			_, err = os.ReadDir(dirs[i])
		}
		if err != nil {
			return err
		}
	}
	*roots = config.Roots{Order: []string{"base"}, Dirs: map[string][]string{"base": dirs}}
	cfg.Opts.Set(option, value.NewDict("base", value.Strings(dirs)))
	return nil
}

func (a *app) callCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "call FUNCTION [ARGUMENT...]",
		Short:   "Run a function on this machine (salt-call)",
		Example: "  natron call event.send deploy/done version=7\n  natron call --local grains.items",
	}
	printer := a.printer(command)
	var overrides callOverrides
	flags := command.Flags()
	local := flags.Bool("local", false, "use this machine's own roots, and no master")
	grains := flags.BoolP("grains", "g", false, "print the grains")
	flags.StringVar(&overrides.id, "id", "", "act as the minion of this id")
	flags.StringVar(&overrides.master, "master", "", "ask this master, and not the configured ones")
	flags.StringArrayVar(&overrides.fileRoot, "file-root", nil, "folder of the base state tree; implies --local")
	flags.StringArrayVar(&overrides.pillarRoot, "pillar-root", nil, "folder of the base pillar; implies --local")
	flags.VarP(seconds{new(time.Duration)}, "timeout", "t", "accepted for Salt's sake; a call has no time limit")
	flags.Bool("refresh-grains-cache", false, "accepted for Salt's sake; a call always gathers grains afresh")
	doc := flags.BoolP("doc", "d", false, "print the documentation of the modules or functions that are named, or of all")
	returners, unparsed := returnerFlags(command), noParseFlag(command)
	passthrough := flags.Bool("retcode-passthrough", false, "exit with the function's own code, and not with 1")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *grains && len(args) > 0 {
			return errors.New("--grains takes no function")
		} else if *grains {
			args = []string{"grains.items"}
		} else if *doc {
			args = append([]string{"sys.doc"}, args...)
		} else if err := needs(1)(command, args); err != nil {
			return err
		}
		cfg, err := config.LoadMinion(config.Dir(a.configDir))
		if err == nil {
			err = cmp.Or(overrides.apply(cfg), platform.PreparePrivate(cfg.DataDir))
		}
		if err != nil {
			return err
		}
		log, err := a.logger(&cfg.Common)
		if err != nil {
			return err
		}
		host, closeHost, err := minion.NewCaller(cfg, *local || overrides.fileRoot != nil || overrides.pillarRoot != nil, log)
		if err != nil {
			return err
		}
		defer closeHost()
		call := callOf(args, *unparsed...)
		env := host.Env(os.Getenv(wire.JIDVariable), client.User())
		outcome := env.Run(command.Context(), call)
		minion.ReportCall(command.Context(), host, env.JID, call, outcome)
		jid := cmp.Or(env.JID, wire.JID(time.Now()))
		undelivered := env.DeliverReturn(command.Context(), wire.Job{JID: jid, Call: call, Options: returners()}, outcome)
		if outcome.Raised {
			return errors.Join(errors.New(value.Str(value.Mask(outcome.Result))), undelivered)
		}
		if f := host.Functions[call.Fun]; f == nil || !f.Is(fn.Reveals) {
			outcome.Result = value.Mask(outcome.Result)
		}
		if outcome.Code != 0 && !*passthrough {
			outcome.Code = 1
		}
		return cmp.Or(printer.Print(value.NewDict("local", outcome.Result)), undelivered, exit(outcome.Code))
	}
	return command
}
