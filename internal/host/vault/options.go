package vault

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Options are the top-level options that concern Vault.
type Options struct {
	Vault *value.Dict `arg:"vault" doc:"The address of Vault or OpenBao, and how to sign in, for ext_pillar and sdb."`
}

// block is the option vault. Salt 3006 has the server's options at its top, and later releases below server.
type block struct {
	serverOptions
	Server   *value.Dict `arg:"server"`
	Auth     *value.Dict `arg:"auth"`
	Client   *value.Dict `arg:"client"`
	Location string      `arg:"config_location" default:"local"`
	// The block is also an sdb profile. Salt's cache holds what a master issues to minions.
	_ fn.Ignores `arg:"driver,secret,patch,cache"`
	_ fn.Lacks   `arg:"policies,policies_refresh_pillar,policies_cache_time,role_name,issue,issue_params,metadata,keys"`
}

type serverOptions struct {
	URL       string   `arg:"url"`
	Namespace string   `arg:"namespace"`
	Verify    any      `arg:"verify"`
	_         fn.Lacks `arg:"url_alts"`
}

type authOptions struct {
	Method    string      `arg:"method" default:"token"`
	Token     string      `arg:"token"`
	RoleID    string      `arg:"role_id"`
	SecretID  string      `arg:"secret_id"`
	Mount     string      `arg:"approle_mount" default:"approle"`
	Lifecycle *value.Dict `arg:"token_lifecycle"`
	_         fn.Ignores  `arg:"approle_name,token_backend"`
	_         fn.Lacks    `arg:"ttl,uses,allow_minion_override"`
}

type lifecycleOptions struct {
	// Increment is a lifetime to ask for, or False for no renewal.
	Increment any        `arg:"renew_increment"`
	_         fn.Ignores `arg:"minimum_ttl"`
}

type clientOptions struct {
	ConnectTimeout time.Duration `arg:"connect_timeout" default:"10s"`
	ReadTimeout    time.Duration `arg:"read_timeout" default:"30s"`
	_              fn.Lacks      `arg:"max_retries,backoff_factor,backoff_max,backoff_jitter,retry_post,retry_status,respect_retry_after,retry_after_max"`
}

// settings are the checked options. Their texts may still be sdb:// addresses.
type settings struct {
	serverOptions
	authOptions
	lifecycleOptions
	clientOptions
}

var errNotConfigured = errors.New("this machine's configuration has no vault block, and a master issues no Vault tokens to minions")

// Check reports what is wrong with the option vault of a configuration. It reads no file and asks no server.
func Check(opts *value.Dict) error {
	_, err := readSettings(opts)
	return err
}

func readSettings(opts *value.Dict) (s settings, err error) {
	if opts.Get("vault") == nil {
		return s, errNotConfigured
	}
	if opts.Dict("vault") == nil {
		return s, errors.New("vault: want a map with url and auth")
	}
	written := opts.Dict("vault").Clone()
	if value.Truth(opts.Get("salt_modules")) {
		written.Delete("keys") // for Salt's runner vault.unseal
	}
	b, err := bind[block]("vault", written)
	if err != nil {
		return s, err
	}
	if b.Location != "local" {
		return s, fmt.Errorf("vault: config_location is %q, want local: a master issues no Vault tokens to minions", b.Location)
	}
	var faults [4]error
	s.serverOptions, faults[0] = bind[serverOptions]("vault:server", b.Server)
	s.authOptions, faults[1] = bind[authOptions]("vault:auth", b.Auth)
	s.lifecycleOptions, faults[2] = bind[lifecycleOptions]("vault:auth:token_lifecycle", s.Lifecycle)
	s.clientOptions, faults[3] = bind[clientOptions]("vault:client", b.Client)
	s.URL, s.Namespace = cmp.Or(b.URL, s.URL), cmp.Or(b.Namespace, s.Namespace)
	if b.Verify != nil {
		s.Verify = b.Verify
	}
	return s, cmp.Or(cmp.Or(faults[:]...), s.check())
}

func bind[T any](where string, options *value.Dict) (T, error) {
	bound, err := fn.Bind[T](fn.Args{Keywords: options})
	if err != nil {
		err = fmt.Errorf("%s: %w", where, err)
	}
	return bound, err
}

func (s settings) check() error {
	_, isBool := s.Verify.(bool)
	_, isText := value.String(s.Verify)
	switch {
	case s.URL == "":
		return errors.New("vault: url is missing; there is no default, and VAULT_ADDR is not read")
	case s.Method != "token" && s.Method != "approle":
		return fmt.Errorf("vault:auth: Natron lacks the method %q; it has token and approle", s.Method)
	case s.Method == "token" && s.Token == "":
		return errors.New("vault:auth: token is missing; VAULT_TOKEN is read only if an sdb:// address names it")
	case s.Method == "approle" && s.RoleID == "":
		return errors.New("vault:auth: role_id is missing")
	case s.Verify != nil && !isBool && !isText:
		return errors.New("vault: verify: want True, False, a file or folder of certificates, or a certificate")
	case s.ConnectTimeout <= 0 || s.ReadTimeout <= 0:
		return errors.New("vault:client: a timeout must be above 0")
	case isAddress(s.URL):
		return nil
	}
	return checkURL(s.URL)
}

func isAddress(option string) bool { return strings.HasPrefix(option, "sdb://") }

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return errors.New("vault: url: want an address such as https://vault.example.com:8200")
	}
	return nil
}
