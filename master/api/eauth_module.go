package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/api/acl"
	"github.com/natronhq/natron/minion/runtime"
)

const (
	// moduleChecks is how many passwords each Python back end checks at once. One that hangs holds up no other.
	moduleChecks = 8
	// refusalTime is the least that a Python back end's refusal takes, so that its speed does not tell who has an account.
	refusalTime = time.Second
)

// noPasswords stands for the passwords of a back end that only a Python module has.
type noPasswords struct{}

func (noPasswords) stored(string) (string, error) { return "", nil }

func (noPasswords) matches(string, string) (bool, error) {
	return false, errors.New("the back end is not built in")
}

// checkModuleWithoutSalt refuses the name of a back end for which there cannot be a Python module. Reading the
// configuration starts no Python, so with salt_modules that is left to CheckModules.
func (c *Config) checkModuleWithoutSalt(name string) error {
	if value.Truth(c.master.Opts.Get("salt_modules")) {
		return nil
	}
	return c.checkModule(name)
}

func (c *Config) checkModule(name string) error {
	site, err := python.New(&c.master.Common, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	if err := runtime.CheckModule(&c.master.Common, site, "auth", name); err != nil {
		return fmt.Errorf("Natron lacks this back end; it has sharedsecret, file and oidc, and API tokens; %w", err)
	}
	return nil
}

// CheckModules refuses a back end that neither the site nor Salt has. It may start Python. A nil configuration has no fault.
func (c *Config) CheckModules() error {
	if c == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.backends)) {
		if c.backends[name].passwords != (noPasswords{}) {
			continue
		}
		if err := c.checkModule(name); err != nil {
			return c.master.Errorf("external_auth", "external_auth: %s: %w", name, err)
		}
	}
	return nil
}

// usesModule reports whether a Python module checks a back end's passwords. The site's own takes the place of a built-in one.
func (s *Server) usesModule(name string) bool {
	b := s.config.backends[name]
	if b == nil || b.passwords == (noPasswords{}) {
		return b != nil
	}
	host := s.process.Host()
	return host != nil && host.Python.Claims("auth", name)
}

// moduleLogin is one attempt to log in with a Python back end.
type moduleLogin struct {
	env     *runtime.Env
	backend *backend
	caller  *caller
	// password is marked as a secret, and as event text so that it reaches no shell unquoted.
	password any
}

// askModule reports whether a Python back end takes a password, and if so adds the user's groups and permissions to the caller.
func (x *exchange) askModule(c *caller, password string) (proved bool, err error) {
	host := x.process.Host()
	if host == nil {
		return false, errors.New("the master is starting or stopping")
	}
	began := time.Now()
	// A login does not wait for the slots of the master's jobs.
	ctx, cancel := context.WithTimeoutCause(slots.Reserved(x.r.Context()), x.config.ModuleTimeout,
		fmt.Errorf("it did not answer within eauth_timeout, %v", x.config.ModuleTimeout))
	defer cancel()
	m := moduleLogin{env: host.Env("", ""), backend: x.config.backends[c.Eauth], caller: c, password: value.Marked(password, value.Secret|value.Event)}
	defer m.env.End()
	if proved, err = m.authenticate(ctx); proved {
		err = m.authorize(ctx, x.config.nodegroups())
	}
	if proved && err == nil {
		return true, nil
	}
	_ = clock.Sleep(x.r.Context(), refusalTime-time.Since(began)) // the caller may have gone
	if err != nil {
		err = errors.New(value.Scrub(err.Error(), m.password))
	}
	return false, err
}

func (m moduleLogin) authenticate(ctx context.Context) (bool, error) {
	mark := value.Event
	if !m.backend.names(m.caller.Name) {
		mark |= value.Secret // it may be a password in the wrong field
	}
	f, err := m.env.FindPython(ctx, "auth", m.caller.Eauth+".auth")
	if err != nil {
		return false, err
	}
	verdict, err := f.Call(ctx, m.env.PythonScope(), m.arguments(f, mark))
	return err == nil && verdict == true, err
}

// arguments returns those of the username, the password and the back end's name that a function takes.
func (m moduleLogin) arguments(f *python.Function, userMark value.Mark) (args fn.Args) {
	for _, e := range value.NewDict("username", value.Marked(m.caller.Name, userMark), "password", m.password, "eauth", m.caller.Eauth).Entries() {
		if f.Takes(value.Str(e.Key)) || f.Takes("**") {
			args = args.With(e.Key, e.Value)
		}
	}
	return args
}

// optional calls a function that a back end need not have, and returns None if it has not. With no positional
// arguments it is given those of the login.
func (m moduleLogin) optional(ctx context.Context, name string, positional ...any) (any, error) {
	f, err := m.env.FindPython(ctx, "auth", m.caller.Eauth+"."+name)
	if err != nil {
		return nil, context.Cause(ctx)
	}
	args := fn.Call(positional...)
	if positional == nil {
		args = m.arguments(f, value.Event)
	}
	result, err := f.Call(ctx, m.env.PythonScope(), args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return value.Unmark(result, value.Event|value.Secret|value.Quoted), nil
}

// authorize asks for the user's groups and permissions.
func (m moduleLogin) authorize(ctx context.Context, nodegroups *value.Dict) error {
	c := m.caller
	groups, err := m.optional(ctx, "groups")
	if err != nil {
		return err
	}
	if value.Truth(groups) {
		if c.Groups, err = fn.Convert[[]string](groups); err != nil {
			return fmt.Errorf("%s.groups returned a %s, want a list of names", c.Eauth, value.TypeName(groups))
		}
	}
	c.may = m.backend.permissions(c.Name, c.Groups)
	own, err := m.ownPermissions(ctx)
	if err != nil || own == nil {
		return err
	}
	if c.may, err = acl.Parse(own, nodegroups); err != nil {
		return fmt.Errorf("the permissions that the back end returned: %w", err)
	}
	c.OwnPermissions, c.Permissions = true, c.may.Written()
	return nil
}

// ownPermissions returns the list of the back end's acl, or else the configured one if its process_acl changes that, or None.
func (m moduleLogin) ownPermissions(ctx context.Context) (any, error) {
	own, err := m.optional(ctx, "acl")
	if err != nil || own != nil {
		return own, err
	}
	configured := m.caller.may.Written()
	own, err = m.optional(ctx, "process_acl", configured, m.env.Config.Opts)
	if err != nil || value.Equal(own, configured) {
		return nil, err
	}
	return own, nil
}
