package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/master/api/signon"
)

// loginFlags are those of natron login.
type loginFlags struct {
	credentials
	caFile, tokenFile string
}

func (a *app) loginCommands() []*cobra.Command {
	command := &cobra.Command{
		Use: "login [URL]", Short: "Sign in to a master's HTTP API, for later commands to act there; without a URL, show the login",
		Example: "  natron login https://salt.example.com:8000\n  natron login https://salt:8000 -a ldap --username ann --password-file -",
		Args:    cobra.MaximumNArgs(1),
	}
	var f loginFlags
	flags := command.Flags()
	flags.StringVarP(&f.eauth, "eauth", "a", "", "the `back end` that checks who you are; by default oidc, or the only one")
	f.declare(flags)
	flags.StringVar(&f.caFile, "ca-file", "", "PEM `file` of the authorities that verify the API's certificate, in place of the system's")
	flags.StringVar(&f.tokenFile, "token-file", "", "use the API token in this `file`, or - for standard input")
	flags.BoolVar(&a.access.noBrowser, "no-browser", false, "for oidc, print an address and ask for the code that it shows")
	for _, other := range []string{"eauth", "username", "password-file"} {
		command.MarkFlagsMutuallyExclusive("token-file", other)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			return a.logIn(command.Context(), args[0], f)
		}
		if f != (loginFlags{}) {
			return needs(1)(command, args)
		}
		return a.showLogin(command.Context())
	}
	return []*cobra.Command{command, {
		Use: "logout", Short: "End the login, and remove its token", Example: "  natron logout", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.logOut(command.Context()) },
	}}
}

func (a *app) logIn(ctx context.Context, address string, f loginFlags) (err error) {
	endpoint := client.Endpoint{URL: address}
	earlier, _ := readLogin() // one that is damaged is replaced
	if f.caFile != "" {
		if endpoint.CAFile, err = filepath.Abs(f.caFile); err != nil {
			return err
		}
	} else if earlier != nil && earlier.URL == strings.TrimRight(address, "/") {
		endpoint = earlier.Endpoint
	}
	api, err := endpoint.Open()
	if err != nil {
		return err
	}
	l := &login{Endpoint: api.Endpoint, DirAtLogin: os.Getenv(dirVariable)}
	if f.tokenFile != "" {
		l.Token, err = a.readSecret(f.tokenFile)
	} else if l.Eauth, err = chooseBackend(ctx, api, f.credentials); err == nil {
		f.eauth = l.Eauth
		l.Token, err = a.signIn(ctx, api, f.credentials)
	}
	if err != nil {
		return err
	}
	c, err := api.Dial(ctx, l.Token, nil)
	if err != nil {
		return err
	}
	l.User = c.Session.User
	if err := l.save(); err != nil {
		return err
	}
	if earlier != nil && earlier.URL != l.URL {
		fmt.Fprintf(a.stderr, "This replaces the login at %s.\n", earlier.URL)
	}
	return a.printLogin(l, c.Session)
}

// chooseBackend returns the back end that was asked for, or else single sign-on, or else the master's only one.
func chooseBackend(ctx context.Context, api *client.API, given credentials) (string, error) {
	methods, err := signon.Client{HTTP: api.HTTP, URL: api.URL}.Methods(ctx)
	if errors.As(err, new(*url.Error)) {
		return "", api.Unreached(err)
	} else if err != nil {
		return "", fmt.Errorf("cannot sign in at %s: %w; want the API's own address, with no path but its root_prefix", api.URL, err)
	}
	names := methods.Password
	if methods.OIDC != nil {
		if given == (credentials{}) || given.eauth == signOnBackend {
			return signOnBackend, nil
		}
		names = append(names, signOnBackend)
	}
	switch {
	case slices.Contains(names, given.eauth):
		return given.eauth, nil
	case given.eauth == "" && len(methods.Password) == 1:
		return methods.Password[0], nil
	case len(names) == 0:
		return "", fmt.Errorf("%s has no external_auth; --token-file takes an API token", api.URL)
	}
	return "", fmt.Errorf("choose one of the back ends of %s with --eauth: %s", api.URL, strings.Join(names, ", "))
}

func (a *app) printLogin(l *login, session *client.Session) error {
	text := fmt.Sprintf("Signed in to %s (master %s) as %s", l.URL, session.Master, session.User)
	if session.Remaining != 0 {
		text += ", until " + time.Now().Add(session.Remaining).Format("2006-01-02 15:04 MST")
	}
	_, err := fmt.Fprintln(a.stdout, output.Printable(text)+".")
	return err
}

func (a *app) showLogin(ctx context.Context) error {
	l, err := readLogin()
	if l == nil {
		return cmp.Or(err, errors.New("you are not signed in; usage: natron login URL"))
	}
	c, err := a.dialLogin(ctx, l)
	if errors.Is(err, client.ErrSignedOut) {
		return l.again()
	} else if err != nil {
		return err
	}
	return a.printLogin(l, c.Session)
}

// logOut removes the token even if the master cannot be told.
func (a *app) logOut(ctx context.Context) error {
	l, _ := readLogin() // one that is damaged is removed too
	if err := os.Remove(loginPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if l == nil {
		_, err := fmt.Fprintln(a.stdout, "You are not signed in.")
		return err
	}
	if err := l.end(ctx); err != nil {
		return fmt.Errorf("the token is removed here, and stays valid on the master until it expires: %w", err)
	}
	text := "Signed out of " + l.URL + "."
	if l.Eauth == "" {
		text += " An API token stays valid until it is revoked."
	}
	_, err := fmt.Fprintln(a.stdout, text)
	return err
}

// end has the master revoke a login.
func (l *login) end(ctx context.Context) error {
	api, err := l.Open()
	if err != nil {
		return err
	}
	if err := api.LogOut(ctx, l.Token); !errors.Is(err, client.ErrSignedOut) {
		return err
	}
	return nil
}
