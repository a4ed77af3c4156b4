package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/agentless"
)

// exitSomeHosts is salt-ssh's exit code when a host has failed.
const exitSomeHosts = 20

func (a *app) sshCommands() []*cobra.Command {
	return []*cobra.Command{a.sshCommand(), {
		Use: agentless.Subcommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return agentless.Serve(command.Context(), a.stdin, a.stdout)
		},
	}}
}

type sshRun struct {
	*app
	printer *output.Printer
	// given holds the options that flags set.
	given                   agentless.Options
	raw, static, askForPass bool
}

func (a *app) sshCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "ssh TARGET FUNCTION [ARGUMENT...]",
		Short:   "Run a function on hosts that have no minion (salt-ssh)",
		Example: "  natron ssh -i 'web*' state.apply\n  natron ssh -L web1,db1 -r uptime",
		Args:    needs(2),
	}
	s := &sshRun{app: a, printer: a.printer(command)}
	readTarget, flags, given := targetFlags(command), command.Flags(), &s.given
	for _, name := range []string{"grain", "grain-pcre", "pillar", "pillar-pcre", "ipcidr", "compound"} {
		flags.Lookup(name).Hidden = true // A roster has only ids to match, and Select says so.
	}
	flags.BoolVarP(&s.raw, "raw", "r", false, "run a command line in the login user's shell, and install nothing")
	flags.BoolVar(&s.raw, "raw-shell", false, "the same as --raw")
	flags.BoolVarP(&s.static, "static", "s", false, "print all answers as one document at the end")
	flags.StringVar(&given.Roster, "roster", "", "kind of roster: flat, or the name of a roster module")
	flags.StringVar(&given.RosterFile, "roster-file", "", "the roster (default: roster in the configuration folder)")
	flags.StringVar(&given.User, "user", "", "user to sign in as, where the roster names none")
	flags.StringVar(&given.Key, "priv", "", "file of the private key, where the roster names none")
	flags.StringVar(&given.Passphrase, "priv-passwd", "", "passphrase of the key")
	flags.StringVar(&given.Password, "passwd", "", "password for signing in and for sudo; other users can see a command line")
	flags.BoolVar(&s.askForPass, "askpass", false, "ask for that password")
	flags.BoolVar(&given.Sudo, "sudo", false, "run functions through sudo")
	flags.BoolVar(&given.IdentitiesOnly, "identities-only", false, "do not ask the SSH agent for keys")
	flags.BoolVarP(&given.RecordKeys, "ignore-host-keys", "i", false, "record the key of a host that is not known; a changed key is still refused")
	flags.StringArrayVar(&given.SSHOptions, "ssh-option", nil, "a setting of OpenSSH's client, as Name=value")
	flags.IntVar(&given.MaxProcs, "max-procs", 0, "how many hosts to work on at once (default 25)")
	saltfile := flags.String("saltfile", "", "file of default flags (default $SALT_SALTFILE, or ./Saltfile)")
	declareSaltSSHFlags(flags)
	preparePrinter := command.PreRunE
	command.PreRunE = func(command *cobra.Command, args []string) error {
		if err := readSaltfile(cmp.Or(*saltfile, os.Getenv("SALT_SALTFILE")), command.Flags()); err != nil {
			return err
		}
		return preparePrinter(command, args)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		caller, err := s.caller()
		if err != nil {
			return err
		}
		tgt, kind := readTarget(args[0])
		hosts, err := caller.Select(command.Context(), tgt, kind)
		if user, host, ok := strings.Cut(args[0], "@"); ok && kind == "glob" && len(hosts) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			hosts, err = []agentless.Host{caller.Describe(host, value.NewDict("user", user))}, nil
		}
		if err != nil {
			return err
		} else if len(hosts) == 0 {
			fmt.Fprintf(a.stderr, "The target %s matches no host of the roster.\n", value.Show(tgt))
			return exit(exitNoMatch)
		}
		return s.run(command.Context(), caller, hosts, args[1:])
	}
	return command
}

// declareSaltSSHFlags accepts the flags that only steer Salt's Python bundle and caches, and refuses by name those
// that Natron lacks.
func declareSaltSSHFlags(flags *pflag.FlagSet) {
	for _, spelling := range strings.Fields(`verbose,v regen-thin,t thin refresh refresh-cache disable-keepalive
		extra-filerefs= min-extra-modules= thin-extra-modules= python2-bin= python3-bin= keepalive-interval= keepalive-count-max= log-file=
		!wipe,w !rand-thin-dir,W !pre-flight !no-host-keys !key-deploy !update-roster !remote-port-forwards= !scan-ports= !scan-timeout=`) {
		spelling, lacking := strings.CutPrefix(spelling, "!")
		spelling, takesValue := strings.CutSuffix(spelling, "=")
		name, short, _ := strings.Cut(spelling, ",")
		flags.FuncP(name, short, "", func(given string) error {
			if lacking && !strings.EqualFold(given, "false") {
				return fmt.Errorf("Natron lacks --%s", name)
			}
			return nil
		})
		flags.Lookup(name).Hidden = true
		if !takesValue {
			flags.Lookup(name).NoOptDefVal = "true"
		}
	}
}

// readSaltfile sets the flags that the command line has left alone.
func readSaltfile(named string, flags *pflag.FlagSet) error {
	path := cmp.Or(named, "Saltfile")
	commands, err := config.ReadMap(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, e := range commands.Dict("salt-ssh").Entries() {
		name := strings.ReplaceAll(value.Str(e.Key), "_", "-")
		flag := cmp.Or(flags.Lookup(name), flags.Lookup(strings.TrimPrefix(name, "ssh-")), flags.Lookup(strings.TrimSuffix(name, "s")))
		if flag == nil {
			return source.Errorf(path, e.Line, "%s is not a flag of salt-ssh; options belong in the master's configuration", value.Str(e.Key))
		} else if flag.Changed {
			continue
		}
		texts, err := fn.Convert[[]string](e.Value)
		for _, text := range texts {
			err = cmp.Or(err, flags.Set(flag.Name, text))
		}
		if err != nil {
			return source.Errorf(path, e.Line, "%s: %w", value.Str(e.Key), err)
		}
	}
	return nil
}

func (s *sshRun) caller() (caller agentless.Caller, err error) {
	cfg, err := config.LoadMaster(config.Dir(s.configDir))
	if err != nil {
		return caller, err
	}
	log, err := s.logger(&cfg.Common)
	if err != nil {
		return caller, err
	}
	o, err := agentless.LoadOptions(cfg.Files)
	if err != nil {
		return caller, err
	}
	g := s.given
	if s.askForPass {
		if g.Password, err = s.askSSHPassword(); err != nil {
			return caller, err
		}
	}
	o.Roster, o.RosterFile, o.User = cmp.Or(g.Roster, o.Roster), cmp.Or(g.RosterFile, o.RosterFile), cmp.Or(g.User, o.User)
	o.Key, o.Passphrase, o.Password = cmp.Or(g.Key, o.Key), cmp.Or(g.Passphrase, o.Passphrase), cmp.Or(g.Password, o.Password)
	o.Sudo, o.IdentitiesOnly, o.RecordKeys = o.Sudo || g.Sudo, o.IdentitiesOnly || g.IdentitiesOnly, o.RecordKeys || g.RecordKeys
	o.SSHOptions, o.MaxProcs = slices.Concat(o.SSHOptions, g.SSHOptions), cmp.Or(g.MaxProcs, o.MaxProcs)
	if o.MaxProcs < 1 {
		return caller, fmt.Errorf("--max-procs is %d, want 1 or more", o.MaxProcs)
	}
	host, err := minion.NewHost(cfg.AsMinion(), log)
	return agentless.Caller{Master: host, Options: o}, err
}

func (s *sshRun) askSSHPassword() (string, error) {
	if !isTerminal(s.stdin) {
		return "", errors.New("--askpass needs a terminal")
	}
	fmt.Fprint(s.stderr, "Password: ")
	defer fmt.Fprintln(s.stderr)
	password, err := term.ReadPassword(int(s.stdin.(*os.File).Fd()))
	return string(password), err
}

func (s *sshRun) run(ctx context.Context, caller agentless.Caller, hosts []agentless.Host, words []string) (err error) {
	job := agentless.Job{User: client.User()}
	if s.raw {
		job.Shell = strings.Join(words, " ")
	} else {
		job.Call = callOf(words)
	}
	if s.raw && job.Shell == "" {
		return errors.New("the command line is empty")
	}
	f := caller.Master.Functions[job.Call.Fun]
	all, code := map[string]any{}, 0
	caller.Run(ctx, hosts, job, func(ret *wire.Return) {
		if ret.Code != 0 {
			code = exitSomeHosts
		}
		result := ret.Value.V
		if f == nil || !f.Is(fn.Reveals) {
			result = value.Mask(result)
		}
		if s.static {
			all[ret.Minion] = result
		} else if err == nil {
			err = s.printer.Print(value.NewDict(ret.Minion, result))
		}
	})
	if s.static {
		err = s.printer.Print(value.From(all))
	}
	return cmp.Or(err, ctx.Err(), exit(code))
}
