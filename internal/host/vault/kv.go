package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/natronhq/natron/internal/lang/value"
)

// mountLifetime is how long a mount's version is remembered.
const mountLifetime = time.Minute

// mount is a key-value store. Its path ends with a slash.
type mount struct {
	path      string
	versioned bool
	found     time.Time
}

// secretPath names a secret. Its first bytes are fixed by the configuration, and the rest depend on a minion.
type secretPath struct {
	text  string
	fixed int
}

func fixedPath(text string) secretPath {
	text = strings.Trim(text, "/")
	return secretPath{text, len(text)}
}

// check refuses a path that a server or a proxy could read as another.
func (p secretPath) check() error {
	for segment := range strings.SplitSeq(p.text, "/") {
		if segment == "" || segment == "." || segment == ".." || strings.ContainsFunc(segment, unicode.IsControl) {
			return fmt.Errorf("the path %.200q has the segment %.80q", p.text, segment)
		}
	}
	return nil
}

// dataPath returns where the API has a secret. As in Salt, a path may already have version 2's "data".
func (m mount) dataPath(p secretPath) string {
	data := m.path + "data/"
	if !m.versioned || strings.HasPrefix(p.text[:p.fixed], data) {
		return p.text
	}
	return data + strings.TrimPrefix(p.text, m.path)
}

// mountOf asks as Vault's own command does, which any token may that has a right below the mount.
func (c *Client) mountOf(ctx context.Context, p secretPath) (mount, error) {
	if err := p.check(); err != nil {
		return mount{}, err
	}
	path := p.text + "/"
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		if known, ok := c.mounts.Load(path[:i+1]); ok && time.Since(known.(mount).found) < mountLifetime {
			return known.(mount), nil
		}
	}
	answer, err := c.request(ctx, "sys/internal/ui/mounts/"+p.text, nil)
	switch {
	case isDenied(err):
		return mount{}, fmt.Errorf("no store is mounted there that this token may use: %w", err)
	case errors.Is(err, errNotFound):
		return mount{}, errors.New("the server does not say what is mounted there; check the url and the namespace")
	case err != nil:
		return mount{}, err
	}
	data := answer.Dict("data")
	if kind := data.Str("type"); !slices.Contains([]string{"kv", "generic", "cubbyhole"}, kind) {
		return mount{}, fmt.Errorf("the mount is of the type %q, and Natron reads only key-value stores", kind)
	}
	// A path may begin with a namespace, which the answer leaves out.
	start := strings.Index("/"+path, "/"+data.Str("path"))
	if start < 0 || data.Str("path") == "" {
		return mount{}, fmt.Errorf("Vault names the mount %q, which is not in the path", data.Str("path"))
	}
	m := mount{path[:start] + data.Str("path"), data.Dict("options").Str("version") == "2", time.Now()}
	c.mounts.Store(m.path, m)
	return m, nil
}

// stored is a secret's keys and values, with no marks, and its version if the store has versions.
type stored struct {
	data    *value.Dict
	version any
}

// read returns a secret, or an error that wraps errNotFound.
func (c *Client) read(ctx context.Context, p secretPath) (stored, error) {
	if c == nil {
		return stored{}, errNotConfigured
	}
	secret, err := c.readOnce(ctx, p)
	if hasStatus(err, http.StatusNotFound) { // the store has been upgraded or removed
		c.mounts.Clear()
		secret, err = c.readOnce(ctx, p)
	}
	if err != nil {
		err = fmt.Errorf("cannot read %.200q: %w", p.text, err)
	}
	return secret, err
}

func (c *Client) readOnce(ctx context.Context, p secretPath) (stored, error) {
	m, err := c.mountOf(ctx, p)
	if err != nil {
		return stored{}, err
	}
	if m.path == p.text+"/" {
		return stored{}, errIsMount
	}
	answer, err := c.request(ctx, m.dataPath(p), nil)
	if err != nil {
		return stored{}, err
	}
	secret := stored{data: answer.Dict("data")}
	if m.versioned {
		secret = stored{secret.data.Dict("data"), secret.data.Dict("metadata").Get("version")}
	}
	if secret.data == nil {
		return stored{}, errors.New("Vault's answer has no data")
	}
	return secret, nil
}

var errIsMount = errors.New("that is a mount, and not a secret in one")

// write replaces a secret, unless that has changed since the version was read.
func (c *Client) write(ctx context.Context, p secretPath, secret stored) error {
	if c == nil {
		return errNotConfigured
	}
	m, err := c.mountOf(ctx, p)
	if err == nil && m.path == p.text+"/" {
		err = errIsMount
	}
	body := secret.data
	if m.versioned {
		body = value.NewDict("data", secret.data)
	}
	if secret.version != nil {
		body.Set("options", value.NewDict("cas", secret.version))
	}
	if err == nil {
		_, err = c.request(ctx, m.dataPath(p), body)
	}
	if err != nil {
		return fmt.Errorf("cannot write %.200q: %w", p.text, err)
	}
	return nil
}
