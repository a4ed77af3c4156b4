package api

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/wire"
)

// claims are those of an ID token, or of the userinfo endpoint.
type claims map[string]any

// identity is a user as the provider knows them.
type identity struct {
	name   string
	groups []string
}

// find returns a claim, or nil. A dot leads into a nested claim, unless it is part of a name, as in https://example.com/groups.
func (c claims) find(path string) any {
	if found := c[path]; found != nil {
		return found
	}
	for i, r := range path {
		if inner, ok := c[path[:i]].(map[string]any); ok && r == '.' {
			if found := claims(inner).find(path[i+1:]); found != nil {
				return found
			}
		}
	}
	return nil
}

// firstWith returns the first of some sources that has a claim, or nil.
func firstWith(sources []claims, path string) claims {
	for _, source := range sources {
		if source.find(path) != nil {
			return source
		}
	}
	return nil
}

// texts returns a claim that is text or a list of texts.
func (c claims) texts(path string) (list []string, err error) {
	found := c.find(path)
	items, isList := found.([]any)
	if !isList && found != nil {
		items = []any{found}
	}
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, fmt.Errorf("the claim %s is neither text nor a list of texts", path)
		}
		list = append(list, text)
	}
	return list, nil
}

func (p *provider) lacksClaims(c claims) bool {
	return c.find(p.UsernameClaim) == nil || slices.ContainsFunc(p.GroupsClaims, func(path string) bool { return c.find(path) == nil })
}

func (p *provider) identityIn(sources []claims) (who identity, err error) {
	if who.name, err = nameIn(firstWith(sources, p.UsernameClaim), p.UsernameClaim); err != nil {
		return identity{}, err
	}
	for _, path := range p.GroupsClaims {
		groups, err := firstWith(sources, path).texts(path)
		if err != nil {
			return identity{}, err
		}
		who.groups = append(who.groups, groups...)
	}
	slices.Sort(who.groups)
	who.groups = slices.Compact(who.groups)
	return who, nil
}

func nameIn(c claims, path string) (string, error) {
	names, err := c.texts(path)
	isEmail, verified := path == "email" || strings.HasSuffix(path, ".email"), c.find(path+"_verified")
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", fmt.Errorf("the provider sent no claim %s; check ^username_claim and ^scopes", path)
	case len(names) > 1:
		return "", fmt.Errorf("the claim %s holds %d names, want one", path, len(names))
	case !usableName(strings.ReplaceAll(wire.SignOnPrefix+names[0], ":", "_")) || names[0] == "": // the prefix makes a colon harmless
		return "", fmt.Errorf("the claim %s is %.80q, which cannot be a user's name", path, names[0])
	case isEmail && verified != true && verified != "true":
		return "", fmt.Errorf("the provider has not verified the address %s, so it cannot be a user's name", names[0])
	}
	return names[0], nil
}
