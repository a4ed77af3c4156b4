package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

// remoteCommands can act through a login, and masterOnlyCommands need the master's files. The others need no master.
const (
	remoteCommands     = "exec run key event rules orch pause resume connections"
	masterOnlyCommands = "cp cloud cluster status backup restore"
	masterOnlyFlags    = "add-listener export-salt add-token revoke-token resume-token list-tokens revoke-logins"
)

const dirVariable = "SALT_CONFIG_DIR"

// access is how one run of the program reaches its master.
type access struct {
	// credentials and makeToken are Salt's flags for external authentication.
	credentials
	makeToken bool
	noBrowser bool
	// dial connects through the API. It is nil for a command that goes to the bus of the master on this machine.
	dial func() (*client.Client, error)
	// login is the one in use. If it is temporary, it ends with the command.
	login     *login
	temporary bool
}

// eauthFlags gives a command Salt's flags for external authentication. The short form of --eauth may be empty.
func (a *app) eauthFlags(command *cobra.Command, short string) {
	flags := command.Flags()
	flags.StringVarP(&a.access.eauth, "eauth", short, "", "sign in with this `back end` of external_auth, and act as that user")
	a.access.declare(flags)
	flags.StringVar(&a.access.password, "password", "", "the password, where other users of this machine can see it")
	flags.BoolVarP(&a.access.makeToken, "make-token", "T", false, "keep the login for later commands, until natron logout")
	command.MarkFlagsMutuallyExclusive("password", "password-file")
}

// chooseMaster settles, before a command runs, whether it acts through a login.
func (a *app) chooseMaster(command *cobra.Command, _ []string) error {
	ctx, top := command.Context(), command
	for top.HasParent() && top.Parent().HasParent() {
		top = top.Parent()
	}
	masterOnly := slices.Contains(strings.Fields(masterOnlyCommands), top.Name())
	if !masterOnly && !slices.Contains(strings.Fields(remoteCommands), top.Name()) {
		return nil
	}
	// These read the rules or the tree on this machine. Only "rules test --since" asks a master too.
	if command.Name() == "check" || command.Name() == "test" {
		if masterOnly = command.Flags().Changed("since"); !masterOnly {
			a.noteLocalFiles(command)
			return nil
		}
	}
	if a.access.eauth == "" && (a.access.makeToken || a.access.credentials != credentials{}) {
		return errors.New("--username, --password, --password-file and --make-token go with --eauth")
	}
	stored, err := a.loginInForce()
	if err != nil || stored == nil && a.access.eauth == "" {
		return err
	}
	if masterOnly || slices.ContainsFunc(strings.Fields(masterOnlyFlags), command.Flags().Changed) {
		return refuseRemote(stored)
	}
	var c *client.Client
	a.access.login = stored
	a.access.dial = func() (_ *client.Client, err error) {
		if c == nil {
			c, err = a.dialAPI(ctx)
		}
		return c, err
	}
	return nil
}

func (a *app) noteLocalFiles(command *cobra.Command) {
	if l, _ := readLogin(); l != nil && l.ConfigDir == "" && a.configDir == "" { // the command needs none
		a.notef("%s reads the configuration in %s on this machine, and not that of %s.", command.CommandPath(), config.Dir(""), l.URL)
	}
}

func refuseRemote(stored *login) error {
	if stored == nil || stored.ConfigDir != "" {
		return errors.New("this works only on the master, as its user: not with --eauth, and after --make-token not until natron logout")
	}
	return fmt.Errorf("this works only on the master, and you are signed in to %s; -c %s chooses the master on this machine",
		stored.URL, config.Dir(""))
}

// loginInForce returns the stored login, unless the command is meant for another master than the login's. A job's
// commands never use the login of the user whom the job happens to run as.
func (a *app) loginInForce() (*login, error) {
	if os.Getenv(wire.JIDVariable) != "" {
		return nil, nil
	}
	l, err := readLogin()
	if l == nil {
		return nil, err
	}
	dir, err := filepath.Abs(config.Dir(a.configDir))
	if err != nil || l.ConfigDir == dir {
		return l, err
	}
	_, err = os.Stat(filepath.Join(dir, "master"))
	hasMaster, variable := err == nil, os.Getenv(dirVariable)
	// The later choice counts, so that commands for a site of natron dev do not go to the login's master.
	chosenSince := hasMaster && variable != "" && variable != l.DirAtLogin
	if a.configDir != "" || l.ConfigDir != "" || chosenSince {
		a.notef("Acting on the master of %s, and not through the login at %s.", dir, l.URL)
		return nil, nil
	}
	if hasMaster {
		a.notef("Acting on %s, where you are signed in; -c %s chooses the master on this machine.", l.URL, dir)
	}
	return l, nil
}

func (a *app) notef(format string, args ...any) {
	if a.logLevel != "quiet" {
		fmt.Fprintf(a.stderr, format+"\n", args...)
	}
}

// withClient runs f with a connection to the master that chooseMaster has settled on.
func (a *app) withClient(f func(*client.Client) error) error {
	dial := a.access.dial
	if dial == nil {
		dial = a.dialBus
	}
	c, err := dial()
	if err != nil {
		return err
	}
	defer c.Close()
	return f(c)
}

func (a *app) dialBus() (*client.Client, error) {
	cfg, err := config.LoadMaster(config.Dir(a.configDir))
	if err != nil {
		return nil, err
	}
	return client.Dial(cfg, a.outageReporter())
}

// outageReporter returns what says once for each outage that the command waits.
func (a *app) outageReporter() func(error) {
	connected := true
	return func(err error) {
		if connected && err != nil {
			fmt.Fprintf(a.stderr, "%v; waiting for it\n", err)
		}
		connected = err == nil
	}
}

func (a *app) dialLogin(ctx context.Context, l *login) (*client.Client, error) {
	remote, err := l.Open()
	if err != nil {
		return nil, err
	}
	return remote.Dial(ctx, l.Token, a.outageReporter())
}

// dialAPI connects with the stored login, or signs in for --eauth. As in Salt, a valid token saves the password.
func (a *app) dialAPI(ctx context.Context) (*client.Client, error) {
	given, stored := a.access.credentials, a.access.login
	if given.eauth == "" {
		return a.dialLogin(ctx, stored)
	}
	if stored != nil && given == (credentials{eauth: stored.Eauth}) && !a.access.makeToken {
		if c, err := a.dialLogin(ctx, stored); !errors.Is(err, client.ErrSignedOut) {
			return c, err
		}
	}
	a.access.login = nil
	l, err := a.eauthLogin(ctx, stored)
	if err != nil {
		return nil, err
	}
	a.access.login, a.access.temporary = l, !a.access.makeToken
	c, err := a.dialLogin(ctx, l)
	if err != nil || a.access.temporary {
		return c, err
	}
	l.User = c.Session.User
	return c, l.save()
}

// eauthLogin signs in where the stored login is, or else to the master on this machine.
func (a *app) eauthLogin(ctx context.Context, stored *login) (*login, error) {
	l := &login{Eauth: a.access.eauth}
	if stored != nil && stored.ConfigDir == "" {
		l.Endpoint, l.DirAtLogin = stored.Endpoint, stored.DirAtLogin
	} else {
		cfg, err := config.LoadMaster(config.Dir(a.configDir))
		if err != nil {
			return nil, fmt.Errorf("%w; natron login URL needs none of the master's files", err)
		}
		l.ConfigDir = cfg.Dir
		if l.Endpoint, err = api.LocalEndpoint(cfg); err != nil {
			return nil, err
		}
	}
	remote, err := l.Open()
	if err != nil {
		return nil, err
	}
	l.Token, err = a.signIn(ctx, remote, a.access.credentials)
	return l, err
}

// finish ends a temporary login, and says what to do if the command failed because its login had ended.
func (s *access) finish(ctx context.Context, err error) error {
	switch {
	case s.temporary:
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = s.login.end(grace) // nobody else has its token, and it expires
	case s.login != nil && errors.Is(err, client.ErrSignedOut):
		return s.login.again()
	}
	return err
}

// outputConfig returns the options of the command's master, or of the minion, that say how results are printed.
func (a *app) outputConfig(role string) (*config.Files, error) {
	if a.access.dial == nil {
		return config.Load(config.Dir(a.configDir), role)
	}
	c, err := a.access.dial()
	if err != nil {
		return nil, err
	}
	return &config.Files{Dir: a.access.login.URL, Opts: c.Session.Output}, nil
}
