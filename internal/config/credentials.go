package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// markCredentials marks the credentials of a master's API, Vault and git remotes as secret. Whatever reads the options, such as
// the runner config.get, would otherwise put them in a job's return, which more people may read than may log in with them.
func markCredentials(opts *value.Dict) {
	markEntries(opts, "sharedsecret", "gitfs_password", "gitfs_passphrase", "git_pillar_password", "git_pillar_passphrase")
	markEntries(opts.Dict("rest_cherrypy"), "webhook_secret")
	markEntries(opts.Dict("external_auth").Dict("oidc"), "^client_secret")
	markVault(opts)
	markRemotes(opts.Get("gitfs_remotes"))
	sources, _ := value.Items(opts.Get("ext_pillar"))
	for _, source := range sources {
		if d, ok := source.(*value.Dict); ok {
			markRemotes(d.Get("git"))
		}
	}
}

func markVault(opts *value.Dict) {
	markEntries(opts.Dict("vault"), "keys")
	markEntries(opts.Dict("vault").Dict("auth"), "token", "role_id", "secret_id")
}

// markRemotes takes a list whose items are each a remote, or a map from one to its options.
func markRemotes(v any) {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = markUserInfo(item)
			markRemotes(item)
		}
	case *value.Dict:
		markEntries(v, "password", "passphrase")
		for _, e := range slices.Clone(v.Entries()) {
			e.Key = markUserInfo(e.Key)
			v.Put(e)
			markRemotes(e.Value)
		}
	}
}

// markUserInfo marks the password or token in an HTTP address.
func markUserInfo(v any) any {
	address, _ := v.(string)
	scheme, rest, _ := strings.Cut(address, "://")
	host, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(host, '@')
	if at < 0 || strings.HasSuffix(scheme, "ssh") {
		return v
	}
	return value.Concat(scheme, "://", value.Marked(rest[:at], value.Secret), rest[at:])
}

func markEntries(d *value.Dict, names ...string) {
	for _, name := range names {
		e, ok := d.Entry(name)
		if !ok {
			continue
		}
		switch e.Value.(type) {
		case int64, float64: // only text carries a mark
			e.Value, e.Raw = cmp.Or(e.Raw, value.Str(e.Value)), ""
		}
		e.Value = value.MarkAll(e.Value, value.Secret)
		d.Put(e)
	}
}
