package api

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// largestBody is the most that max_request_body_size may be.
const largestBody = 16 << 20

// Options are the API's options at the top of a master's configuration.
type Options struct {
	Server         any           `arg:"rest_cherrypy" doc:"The HTTP API's own options. Without them it is off."`
	Clients        []string      `arg:"netapi_enable_clients" doc:"Client types that the API accepts: local, local_async, local_batch, local_subset, runner, runner_async, wheel, wheel_async."`
	ExternalAuth   any           `arg:"external_auth" doc:"Permission lists by back end (sharedsecret, file, oidc, or a Python module) and user."`
	ModuleTimeout  time.Duration `arg:"eauth_timeout" default:"30s" doc:"How long a Python back end or the sign-on provider may take over a login, which is then refused."`
	SharedSecret   any           `arg:"sharedsecret" doc:"The password of the sharedsecret back end."`
	TokenExpire    time.Duration `arg:"token_expire" default:"43200" doc:"How long a login lasts."`
	ExpireOverride any           `arg:"token_expire_user_override" doc:"True, or lists of users by back end: who may choose token_expire when logging in."`
	LogFile        string        `arg:"api_logfile" doc:"File that natron api logs to."`
	PidFile        string        `arg:"api_pidfile" doc:"File that natron api writes its process id to."`
}

// ServerOptions are those below rest_cherrypy.
type ServerOptions struct {
	Host           string      `arg:"host" default:"0.0.0.0" doc:"Address to listen on."`
	Port           int         `arg:"port" default:"8000" doc:"Port to listen on."`
	Certificate    string      `arg:"ssl_crt" doc:"PEM file of the certificate. It is read again when it changes."`
	Key            string      `arg:"ssl_key" doc:"PEM file of its private key."`
	Chain          string      `arg:"ssl_chain" doc:"PEM file of intermediate certificates."`
	DisableTLS     bool        `arg:"disable_ssl" default:"False" doc:"Serve plain HTTP."`
	RootPrefix     string      `arg:"root_prefix" default:"/" doc:"Path below which every route lies."`
	PublicURL      string      `arg:"public_url" doc:"Address of the API's root as a browser reaches it, for run.url and single sign-on. The default is the address that is listened on."`
	MaxBody        int64       `arg:"max_request_body_size" default:"1048576" doc:"Most bytes in a request's body, up to 16 MiB."`
	WebhookURL     string      `arg:"webhook_url" default:"/hook" doc:"Path below which webhooks are received."`
	OpenWebhooks   bool        `arg:"webhook_disable_auth" default:"False" doc:"Take webhooks from anyone, on the paths that have no secret."`
	WebhookSecret  any         `arg:"webhook_secret" doc:"Key of webhooks' HMAC signatures, a list of keys, or a map from globs of paths to either. A key may be an sdb:// address."`
	OpenMetrics    bool        `arg:"metrics_disable_auth" default:"False" doc:"Let anyone read /metrics."`
	AuthorizedIPs  []string    `arg:"authorized_ips" doc:"The only addresses or subnets that are answered."`
	LoginAddresses *value.Dict `arg:"api_acl" doc:"Under users, the addresses or subnets from which each user may give a password."`
	CORSOrigins    []string    `arg:"cors_origin" doc:"Origins whose pages may call the API with a token in a header."`
	AccessLog      string      `arg:"log_access_file" doc:"File that gets a line of JSON for each request."`
	_              fn.Lacks    `arg:"app,static,favicon"`
}

// withoutEffect are the options below rest_cherrypy that tune CherryPy.
const withoutEffect = "debug thread_pool socket_queue_size queue_size expire_responses collect_stats stats_disable_auth " +
	"log_error_file app_path static_path enable_sessions"

// Config is the API's configuration, checked.
type Config struct {
	Options
	ServerOptions
	// Warnings are for the operator to read when the API starts.
	Warnings []string
	// Unsupported are those of the warnings that name something that Natron lacks.
	Unsupported []string
	master      *config.Master
	backends    map[string]*backend
	secrets     []hookSecret
	authorized  networks
	// loginFrom is by user, or nil if api_acl is not set.
	loginFrom map[string]networks
}

// LoadConfig reads and checks the API's configuration. It returns nil if the API is off.
func LoadConfig(master *config.Master) (*Config, error) {
	options, err := config.Section[Options](master.Files)
	if err != nil {
		return nil, err
	}
	c := &Config{Options: options, master: master}
	if err := c.readBackends(); err != nil || options.Server == nil || options.Server == false {
		return nil, err
	}
	if c.TokenExpire <= 0 {
		return nil, master.Errorf("token_expire", "token_expire is 0, want a time such as 12h")
	}
	if c.ModuleTimeout <= 0 {
		return nil, master.Errorf("eauth_timeout", "eauth_timeout is 0, want a time such as 30s")
	}
	for _, name := range c.Clients {
		if name == "ssh" {
			c.warnf("netapi_enable_clients", "Natron lacks the client ssh, and refuses requests for it")
			c.Unsupported = append(c.Unsupported, c.Warnings[len(c.Warnings)-1])
		} else if !slices.Contains(clientNames(), name) {
			return nil, master.Errorf("netapi_enable_clients", "there is no client %q%s", name, source.Suggest(name, clientNames()))
		}
	}
	if err := cmp.Or(c.readServer(), c.checkPublicURL()); err != nil {
		return nil, master.Errorf("rest_cherrypy", "rest_cherrypy: %w", err)
	}
	return c, nil
}

// Address returns the host and port that are listened on.
func (c *Config) Address() string {
	return net.JoinHostPort(strings.Trim(c.Host, "[]"), strconv.Itoa(c.Port))
}

func (c *Config) warnf(option, format string, args ...any) {
	c.Warnings = append(c.Warnings, c.master.Errorf(option, format, args...).Error())
}

func (c *Config) nodegroups() *value.Dict { return c.master.Opts.Dict("nodegroups") }

func (c *Config) readServer() (err error) {
	given, ok := c.Server.(*value.Dict)
	if !ok {
		return errors.New("want a map of options, such as port and ssl_crt")
	}
	if sessions, set := given.Lookup("enable_sessions"); set && !value.Truth(sessions) {
		return errors.New("Natron lacks enable_sessions: False")
	}
	given = given.Clone()
	for name := range strings.FieldsSeq(withoutEffect) {
		if _, set := given.Delete(name); set {
			c.warnf("rest_cherrypy", "rest_cherrypy: %s has no effect in Natron", name)
		}
	}
	// Salt passes over an unknown name. One that is near a known one is left to be an error: it may be a misspelt restriction.
	known := []string{"app", "static", "favicon"}
	for _, p := range fn.Params[ServerOptions]() {
		known = append(known, p.Name)
	}
	for _, key := range given.Keys() {
		if name := value.Str(key); source.Suggest(name, known) == "" {
			given.Delete(key)
			c.warnf("rest_cherrypy", "rest_cherrypy: %s is not an option", name)
		}
	}
	if c.ServerOptions, err = fn.Bind[ServerOptions](fn.Args{Keywords: given}); err != nil {
		return err
	}
	c.RootPrefix, c.WebhookURL = strings.TrimSuffix("/"+strings.Trim(c.RootPrefix, "/"), "/"), "/"+strings.Trim(c.WebhookURL, "/")
	switch {
	case c.Port < 1 || c.Port > 65535:
		return fmt.Errorf("port is %d, want a port from 1 to 65535", c.Port)
	case !c.DisableTLS && (c.Certificate == "" || c.Key == ""):
		return errors.New("ssl_crt and ssl_key are needed, unless disable_ssl is True")
	case c.MaxBody < 1 || c.MaxBody > largestBody:
		return fmt.Errorf("max_request_body_size is %d, want a number of bytes from 1 to %d", c.MaxBody, largestBody)
	case !plainPath(c.WebhookURL):
		return fmt.Errorf("webhook_url is %q, want a path such as /hook", c.WebhookURL)
	case c.RootPrefix != "" && !plainPath(c.RootPrefix):
		return fmt.Errorf("root_prefix is %q, want a path such as /salt", c.RootPrefix)
	}
	for _, origin := range c.CORSOrigins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host) {
			return fmt.Errorf("cors_origin has %q, want an origin such as https://ops.example.com, or *", origin)
		}
	}
	if c.secrets, err = parseHookSecrets(c.WebhookSecret); err != nil {
		return err
	}
	return c.readAddresses()
}

func plainPath(path string) bool {
	return !slices.ContainsFunc(strings.Split(path[1:], "/"), func(part string) bool {
		return strings.Trim(part, ".") == "" || url.PathEscape(part) != part
	})
}

func (c *Config) readAddresses() (err error) {
	if c.authorized, err = parseNetworks(value.Strings(c.AuthorizedIPs)); err != nil {
		return fmt.Errorf("authorized_ips: %w", err)
	}
	if c.LoginAddresses.Len() == 0 {
		return nil
	}
	users := c.LoginAddresses.Dict("users")
	if users == nil || c.LoginAddresses.Len() > 1 {
		return errors.New("api_acl: want only users, with a list of addresses for each")
	}
	c.loginFrom = map[string]networks{}
	for user, addresses := range users.All() {
		if c.loginFrom[value.Str(user)], err = parseNetworks(addresses); err != nil {
			return fmt.Errorf("api_acl: %w", err)
		}
	}
	return nil
}

type networks []netip.Prefix

func parseNetworks(written any) (list networks, err error) {
	texts, err := fn.Convert[[]string](written)
	for _, text := range texts {
		if text == "*" {
			list = append(list, netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0))
		} else if address, err := netip.ParseAddr(text); err == nil {
			list = append(list, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
		} else if subnet, err := netip.ParsePrefix(text); err == nil {
			list = append(list, subnet)
		} else {
			return nil, fmt.Errorf("%q is not an address, a subnet or *", text)
		}
	}
	return list, err
}

func (n networks) contain(address netip.Addr) bool {
	return slices.ContainsFunc(n, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
}
