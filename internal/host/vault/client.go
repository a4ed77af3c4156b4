// Package vault reads and writes the key-value stores of Vault and OpenBao, with Salt's configuration for them.
package vault

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/value"
)

// Resolve returns the value at an sdb:// address in the options.
type Resolve func(ctx context.Context, address string) (any, error)

// Client holds a process's connections to Vault and its token. It is safe for concurrent use, and nil is not configured.
type Client struct {
	settings func() (settings, error)
	resolve  Resolve
	// turn is held to use session, and signedIn wakes Renew.
	turn, signedIn chan struct{}
	session        session
	mounts         sync.Map
}

// New returns the client for a configuration, or nil if that has no option vault. It checks and asks nothing yet.
func New(opts *value.Dict, resolve Resolve) *Client {
	if opts.Get("vault") == nil {
		return nil
	}
	return &Client{
		settings: sync.OnceValues(func() (settings, error) { return readSettings(opts) }), resolve: resolve,
		turn: make(chan struct{}, 1), signedIn: make(chan struct{}, 1),
	}
}

// resolved returns the settings with the present values of their sdb:// addresses.
func (c *Client) resolved(ctx context.Context) (settings, error) {
	s, err := c.settings()
	if err != nil {
		return s, err
	}
	verify, _ := value.String(s.Verify)
	options := map[string]*string{
		"url": &s.URL, "namespace": &s.Namespace, "verify": &verify,
		"token": &s.Token, "role_id": &s.RoleID, "secret_id": &s.SecretID, "approle_mount": &s.Mount,
	}
	for name, option := range options {
		if !isAddress(*option) {
			continue
		}
		found, err := c.resolve(ctx, *option)
		if err != nil {
			return s, fmt.Errorf("vault: %s: %w", name, err)
		}
		if !value.Truth(found) {
			return s, fmt.Errorf("vault: %s: there is nothing at %s", name, *option)
		}
		*option = strings.TrimSpace(value.Str(found))
	}
	if verify != "" {
		s.Verify = verify
	}
	return s, nil
}

// request makes a request with the token, and once more with a new one if that has run out.
func (c *Client) request(ctx context.Context, path string, body *value.Dict) (*value.Dict, error) {
	t, err := c.takeToken(ctx, nil)
	if err != nil {
		return nil, err
	}
	answer, err := t.request(ctx, path, body)
	if !isDenied(err) || !t.mayBeDead(ctx, err) {
		return answer, err
	}
	if t, err = c.takeToken(ctx, t); err != nil {
		return nil, err
	}
	return t.request(ctx, path, body)
}
