// Package ssh reaches machines that have no minion: it signs in, runs fixed commands and installs Natron's binary.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	xssh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Target is a machine, and how to sign in to it.
type Target struct {
	Host string
	// Port is 22 and User is root unless they are given.
	Port int
	User string
	// Via is the bastion through which it is reached, which may have a Via of its own.
	Via *Target
	// Instance tells apart, in KnownHosts, machines that have one address behind a bastion one after another.
	Instance string
	// Keys are files of private keys, which Passphrase opens. SpareKeys are more, and are passed over if they cannot be
	// read. Agent is the socket of an SSH agent. They are tried in that order, and then Password.
	Keys       []string
	SpareKeys  []string
	Passphrase string
	Agent      string
	Password   string
	// Timeout bounds connecting and signing in, and the start of each command. The default is a minute. A bastion has its own.
	Timeout time.Duration
	// KnownHosts are the files that the host's key is checked against. With RecordKey, the key of a host that none of
	// them has is added to the first.
	KnownHosts []string
	RecordKey  bool
	// Sudo runs commands as SudoUser, or as root. If sudo asks for a password it gets SudoPassword, or else Password.
	Sudo         bool
	SudoUser     string
	SudoPassword string
	// TTY gives sudo a terminal, which its requiretty setting demands.
	TTY bool
	// CacheDir is where on the target Install makes its folder. The default is /var/tmp.
	CacheDir string
}

// ErrDenied means that the host answered, and accepted none of the credentials.
var ErrDenied = errors.New("permission denied")

// A host that leaves a keep-alive request unanswered for deadAfter is given up.
const (
	keepAliveEvery = 30 * time.Second
	deadAfter      = 3 * time.Minute
)

// Client is a connection to one target. Several goroutines may use it.
type Client struct {
	target Target
	conn   *xssh.Client
}

// Check refuses values that cannot be what they claim to be.
func (t Target) Check() error {
	switch {
	case !isName(t.Host, ".-_:%"):
		return fmt.Errorf("host is %q, want a host name or an address", t.Host)
	case t.Port < 0 || t.Port > 65535:
		return fmt.Errorf("port is %d, want 1 to 65535", t.Port)
	case t.User != "" && !isName(t.User, `.-_@\$+:`):
		return fmt.Errorf("user is %q, want the name of an account", t.User)
	case t.SudoUser != "" && !isName(t.SudoUser, ".-_@"):
		return fmt.Errorf("sudo_user is %q, want the name of an account", t.SudoUser)
	case t.Sudo && strings.ContainsAny(cmp.Or(t.SudoPassword, t.Password), "\r\n\x00"):
		return errors.New("sudo cannot take a password that has a line break")
	case t.CacheDir != "" && (t.CacheDir[0] != '/' || strings.ContainsAny(t.CacheDir, "\r\n\x00")):
		return fmt.Errorf("the folder for the binary is %q, want an absolute path", t.CacheDir)
	case t.Via != nil:
		if err := t.Via.Check(); err != nil {
			return fmt.Errorf("the bastion's %w", err)
		}
	}
	return nil
}

func (t Target) address() string {
	return net.JoinHostPort(strings.ToLower(t.Host), strconv.Itoa(cmp.Or(t.Port, 22)))
}

func isName(s, punctuation string) bool {
	return s != "" && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(punctuation, r)
	})
}

// Dial connects and signs in. Its error wraps ErrUnknownKey, ErrChangedKey, ErrDenied or ErrNoForwarding where that is the cause.
func Dial(ctx context.Context, t Target) (*Client, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	t.User, t.Timeout = cmp.Or(t.User, "root"), cmp.Or(t.Timeout, time.Minute)
	if t.Via == nil {
		return t.signIn(ctx, dialDirectly)
	}
	via, err := useBastion(ctx, *t.Via)
	if err != nil {
		return nil, err
	}
	c, err := t.signIn(ctx, via.forward)
	if err != nil {
		via.release()
		return nil, err
	}
	go func() {
		_ = c.conn.Wait()
		via.release()
	}()
	return c, nil
}

// A dialer opens the connection that SSH is spoken on.
type dialer func(ctx context.Context, address string) (net.Conn, error)

func dialDirectly(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (t Target) signIn(ctx context.Context, dial dialer) (*Client, error) {
	address := t.address()
	ctx, cancel := context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("no answer within %v", t.Timeout))
	defer cancel()

	config := &xssh.ClientConfig{User: t.User}
	var err error
	if config.HostKeyCallback, config.HostKeyAlgorithms, err = t.hostKeyCheck(); err != nil {
		return nil, err
	}
	if config.Auth, err = t.credentials(ctx); err != nil {
		return nil, err
	}
	conn, err := handshake(ctx, dial, address, config)
	switch {
	case err == nil:
		c := &Client{t, conn}
		go c.keepAlive()
		return c, nil
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case strings.Contains(err.Error(), "unable to authenticate"): // The library has no error value for this.
		err = fmt.Errorf("%w for the user %s", ErrDenied, t.User)
	}
	failure := &DialError{Address: address, Err: err}
	if t.Via != nil {
		failure.Via = t.Via.address()
	}
	return nil, failure
}

// DialError is a failure to reach a host or to sign in, as opposed to a mistake in the target's settings.
type DialError struct {
	// Address is the hop that failed, and Via the one before it, if any.
	Address, Via string
	// Bastion is set if that hop is not the target itself.
	Bastion bool
	Err     error
}

func (e *DialError) Error() string {
	hop := e.Address
	if e.Bastion {
		hop = "the bastion " + hop
	}
	if e.Via != "" {
		hop += " through " + e.Via
	}
	return "ssh to " + hop + ": " + e.Err.Error()
}

func (e *DialError) Unwrap() error { return e.Err }

func handshake(ctx context.Context, dial dialer, address string, config *xssh.ClientConfig) (*xssh.Client, error) {
	socket, err := dial(ctx, address)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn, channels, requests, err := xssh.NewClientConn(socket, address, config)
	if !stop() {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	return xssh.NewClient(conn, channels, requests), nil
}

// credentials returns the ways to sign in. The agent's keys work until ctx ends.
func (t Target) credentials(ctx context.Context) ([]xssh.AuthMethod, error) {
	var signers []xssh.Signer
	var locked error
	for _, file := range t.Keys {
		signer, err := readKey(file, t.Passphrase)
		if _, ok := errors.AsType[*xssh.PassphraseMissingError](err); ok {
			locked = fmt.Errorf("the key %s needs a passphrase", file) // The agent may hold it.
		} else if err != nil {
			return nil, fmt.Errorf("reading the key %s: %w", file, err)
		} else {
			signers = append(signers, signer)
		}
	}
	for _, file := range t.SpareKeys {
		if signer, err := readKey(file, t.Passphrase); err == nil {
			signers = append(signers, signer)
		}
	}
	var methods []xssh.AuthMethod
	signers = append(signers, agentKeys(ctx, t.Agent)...)
	if len(signers) > 0 {
		methods = append(methods, xssh.PublicKeys(signers...))
	}
	if t.Password != "" {
		methods = append(methods, xssh.Password(t.Password), xssh.KeyboardInteractive(t.answer))
	}
	if len(methods) == 0 {
		return nil, cmp.Or(locked, errors.New("there is no key, SSH agent or password to sign in with"))
	}
	return methods, nil
}

// answer gives the password to a server that asks for one hidden word.
func (t Target) answer(_, _ string, questions []string, echoed []bool) ([]string, error) {
	if len(questions) == 1 && !echoed[0] {
		return []string{t.Password}, nil
	}
	return make([]string, len(questions)), nil
}

func readKey(file, passphrase string) (xssh.Signer, error) {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	signer, err := xssh.ParsePrivateKey(pem)
	if _, ok := errors.AsType[*xssh.PassphraseMissingError](err); ok && passphrase != "" {
		return xssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
	}
	return signer, err
}

// agentKeys passes over an agent that does not answer, as OpenSSH does: its variable often outlives it.
func agentKeys(ctx context.Context, socket string) []xssh.Signer {
	if socket == "" {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	signers, _ := agent.NewClient(conn).Signers()
	return signers
}

func (c *Client) keepAlive() {
	closed := make(chan error, 1)
	go func() { closed <- c.conn.Wait() }()
	for {
		select {
		case <-closed:
			return
		case <-time.After(keepAliveEvery):
			giveUp := time.AfterFunc(deadAfter, c.Close)
			_, _, _ = c.conn.SendRequest("keepalive@openssh.com", true, nil)
			giveUp.Stop()
		}
	}
}

// Close ends the connection and its commands.
func (c *Client) Close() { _ = c.conn.Close() }
