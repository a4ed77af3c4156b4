package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/master/api/signon"
)

// signOnBackend is the one back end that takes no password.
const signOnBackend = "oidc"

// credentials are what the flags say of who signs in. The rest is asked for.
type credentials struct{ eauth, username, password, passwordFile string }

func (c *credentials) declare(flags *pflag.FlagSet) {
	flags.StringVar(&c.username, "username", "", "the `name` to sign in under; by default it is asked for")
	flags.StringVar(&c.passwordFile, "password-file", "", "read the password from this `file`, or - for standard input; by default it is asked for")
}

// signIn returns a new token.
func (a *app) signIn(ctx context.Context, api *client.API, c credentials) (token string, err error) {
	if c.eauth == signOnBackend {
		return a.signOn(ctx, api, c)
	}
	if c.username == "" && c.passwordFile == "-" {
		return "", errors.New("--password-file - needs --username")
	}
	if c.username == "" {
		if c.username, err = a.ask(ctx, "username", false); err != nil {
			return "", err
		}
	}
	if c.passwordFile != "" {
		c.password, err = a.readSecret(c.passwordFile)
	} else if c.password == "" {
		c.password, err = a.ask(ctx, "password", true)
	}
	if err != nil {
		return "", err
	}
	return api.LogIn(ctx, c.eauth, c.username, c.password)
}

// signOn has the user sign in with a browser.
func (a *app) signOn(ctx context.Context, api *client.API, c credentials) (token string, err error) {
	if c != (credentials{eauth: signOnBackend}) {
		return "", errors.New("oidc signs in with a browser, and takes no username or password")
	}
	terminal := signon.Terminal{Open: signon.OpenBrowser, In: a.stdin, Out: a.stderr}
	if a.access.noBrowser {
		terminal.Open = nil
	}
	granted, err := signon.Client{HTTP: api.HTTP, URL: api.URL}.Login(ctx, terminal)
	return granted.Token, err
}

// readSecret returns the first line of a file, or of standard input for "-".
func (a *app) readSecret(path string) (string, error) {
	if path == "-" {
		return readAnswer(a.stdin, "standard input is empty")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readAnswer(file, "the first line of "+path+" is empty")
}

// ask reads a line of standard input, after a prompt if that is a terminal.
func (a *app) ask(ctx context.Context, what string, hidden bool) (string, error) {
	read := func() (string, error) { return readAnswer(a.stdin, "no "+what+" was given") }
	if terminal, ok := a.stdin.(*os.File); ok && isTerminal(terminal) {
		fd := int(terminal.Fd())
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer func() { _ = term.Restore(fd, state) }() // the echo comes back after an interrupt too
		fmt.Fprintf(a.stderr, "%s: ", what)
		if hidden {
			defer fmt.Fprintln(a.stderr)
			read = func() (string, error) {
				text, err := term.ReadPassword(fd)
				return string(text), err
			}
		}
	}
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		return answer, err
	}
}

// readAnswer reads one line and nothing beyond it, since the command may read on.
func readAnswer(in io.Reader, ifEmpty string) (string, error) {
	const longest = 64 << 10
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		_, err := io.ReadFull(in, next)
		if errors.Is(err, io.EOF) || err == nil && next[0] == '\n' {
			break
		} else if err != nil {
			return "", err
		} else if len(line) == longest {
			return "", fmt.Errorf("the line has more than %d bytes", longest)
		}
	}
	answer := strings.TrimSuffix(string(line), "\r")
	if answer == "" {
		return "", errors.New(ifEmpty)
	}
	return answer, nil
}
