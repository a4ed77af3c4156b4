package api

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api/acl"
)

// passwords is where a back end looks up its users.
type passwords interface {
	// stored returns what a user's password is checked against, or "" for a user that it does not know.
	stored(user string) (string, error)
	// matches takes about as long for "" as for what is stored.
	matches(stored, password string) (bool, error)
}

type sharedSecret string

func (s sharedSecret) stored(string) (string, error) { return string(s), nil }

func (sharedSecret) matches(stored, password string) (bool, error) {
	return sameSecret(stored, password), nil
}

// sameSecret compares in a time that tells neither the content nor the length.
func sameSecret(a, b string) bool {
	hashA, hashB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(hashA[:], hashB[:]) == 1
}

// backend is one part of external_auth.
type backend struct {
	passwords
	grants []grant
	// groups holds the members of each group.
	groups map[string][]string
	// asking holds a place for each password that its Python module is checking, or each code that its provider is.
	asking chan struct{}
}

// names reports whether a user has an entry under that very name.
func (b *backend) names(user string) bool {
	return b != nil && slices.ContainsFunc(b.grants, func(g grant) bool { return g.to == user })
}

// groupsOf returns the groups that a module or a provider gave a caller, and those of ^groups, as approvers names them. The back end may be nil.
func (b *backend) groupsOf(c *caller) []string {
	if b == nil {
		return nil
	}
	groups := slices.Clone(c.Groups)
	for group, members := range b.groups {
		if slices.Contains(members, c.nameInBackend()) {
			groups = append(groups, group)
		}
	}
	if strings.HasPrefix(c.Name, wire.SignOnPrefix) {
		for i := range groups {
			groups[i] = wire.SignOnPrefix + groups[i]
		}
	}
	slices.Sort(groups)
	return groups
}

// grant is the permissions of a user, of the users that a glob matches, or of a group whose name is followed by "%".
type grant struct {
	to   string
	list acl.List
}

// permissions returns the list of a user who is in some groups beside those of ^groups. The entry "*" is for those whom
// no other entry names, as in Salt.
func (b *backend) permissions(user string, groups []string) (list acl.List) {
	var named bool
	var others acl.List
	for _, g := range b.grants {
		switch group, isGroup := strings.CutSuffix(g.to, "%"); {
		case g.to == "*":
			others = g.list
		case isGroup && (slices.Contains(b.groups[group], user) || slices.Contains(groups, group)):
			list = append(list, g.list...)
		case !isGroup && glob.Match(g.to, user):
			list, named = append(list, g.list...), true
		}
	}
	if !named {
		list = append(list, others...)
	}
	return list
}

func (c *Config) readBackends() error {
	all, ok := c.ExternalAuth.(*value.Dict)
	if !ok && value.Truth(c.ExternalAuth) {
		return c.master.Errorf("external_auth", "external_auth: want a map from each back end to its users")
	}
	c.backends = map[string]*backend{}
	for key, written := range all.All() {
		name := value.Str(key)
		b, err := c.readBackend(name, written)
		if err != nil {
			return c.master.Errorf("external_auth", "external_auth: %s: %w", name, err)
		}
		c.backends[name] = b
	}
	return nil
}

func (c *Config) readBackend(name string, written any) (*backend, error) {
	builtIn := name == "sharedsecret" || name == "file"
	entries, ok := written.(*value.Dict)
	if !ok && (builtIn || written != nil) {
		return nil, errors.New("want a map from each user to a list of permissions")
	}
	b, settings := &backend{groups: map[string][]string{}, asking: make(chan struct{}, moduleChecks)}, value.NewDict()
	for _, e := range entries.Entries() {
		if to := value.Str(e.Key); strings.HasPrefix(to, "^") {
			settings.Put(value.Entry{Key: to[1:], Value: e.Value, Raw: e.Raw})
		} else if list, err := acl.Parse(e.Value, c.nodegroups()); err != nil {
			return nil, fmt.Errorf("%s: %w", to, err)
		} else {
			b.grants = append(b.grants, grant{to, list})
		}
	}
	groups, _ := settings.Delete("groups")
	if err := b.readGroups(groups); err != nil {
		return nil, err
	}
	var err error
	if name == oidcBackend && (settings.Has("issuer") || c.checkModuleWithoutSalt(name) != nil) { // or else it is the site's module
		b.passwords, err = newProvider(settings)
		return b, cmp.Or(b.checkSettingsMarked(), err)
	}
	if !builtIn { // its module reads the other settings from __opts__
		b.passwords = noPasswords{}
		return b, c.checkModuleWithoutSalt(name)
	}
	for _, g := range b.grants {
		if group, isGroup := strings.CutSuffix(g.to, "%"); isGroup && b.groups[group] == nil {
			c.warnf("external_auth", "external_auth: %s: the group %s has no members; name them under ^groups", name, group)
		}
	}
	if name == "file" {
		b.passwords, err = openPasswordFile(settings)
	} else {
		b.passwords, err = c.readSharedSecret(settings)
	}
	return b, err
}

func (b *backend) readGroups(written any) (err error) {
	wrong := errors.New("^groups: want a map from each group to a list of users")
	groups, ok := written.(*value.Dict)
	if !ok && written != nil {
		return wrong
	}
	for group, members := range groups.All() {
		if b.groups[value.Str(group)], err = fn.Convert[[]string](members); err != nil {
			return wrong
		}
	}
	return nil
}

func (c *Config) readSharedSecret(settings *value.Dict) (sharedSecret, error) {
	if settings.Len() > 0 {
		return "", fmt.Errorf("there is no setting ^%s", value.Str(settings.Keys()[0]))
	}
	secret, _ := value.String(c.master.Opts.Get("sharedsecret"))
	if secret == "" {
		return "", errors.New("the option sharedsecret must be set to some text")
	}
	return sharedSecret(secret), nil
}
