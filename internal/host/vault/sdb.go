package vault

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// defaultMount holds a secret that is named without one, as in chat:url.
const defaultMount = "secret/"

// location is a key of a secret, or the whole secret if key is empty.
type location struct {
	path secretPath
	key  string
}

// addressPath keeps a last slash, which is then refused. An empty grain there would otherwise name the parent's secret.
func addressPath(text string) secretPath {
	text = strings.TrimLeft(text, "/")
	return secretPath{text, len(text)}
}

// locations returns what the part of an sdb address after the profile may mean, the likeliest first.
func locations(address string) ([]location, error) {
	if path, key, ok := strings.Cut(address, "?"); ok && key != "" {
		return []location{{addressPath(path), key}}, nil
	}
	var all []location
	slash := strings.LastIndexByte(address, '/')
	if name, key, _ := strings.Cut(address[slash+1:], ":"); key != "" && slash < 0 {
		all = append(all, location{addressPath(defaultMount + name), key})
	} else if key != "" {
		all = append(all, location{addressPath(address[:slash+1] + name), key})
	}
	if slash > 0 && slash < len(address)-1 {
		all = append(all, location{addressPath(address[:slash]), address[slash+1:]}, location{addressPath(address), ""})
	}
	if all == nil || strings.Contains(address, "?") {
		return nil, fmt.Errorf("%.200q names no key; want PATH/KEY, PATH?KEY or PATH:KEY", address)
	}
	return all, nil
}

// Get returns the value at an sdb address, marked secret, or nil if Vault says that there is none.
func (c *Client) Get(ctx context.Context, address string) (any, error) {
	all, err := locations(address)
	if err != nil {
		return nil, err
	}
	// A narrow policy denies the readings that were not meant, so only the first one's refusal counts.
	var first error
	for _, at := range all {
		secret, err := c.read(ctx, at.path)
		switch {
		case err == nil && at.key == "":
			return value.MarkValues(secret.data), nil
		case err == nil:
			return value.MarkValues(secret.data.Get(at.key)), nil
		case errors.Is(err, errIsMount):
		case !errors.Is(err, errNotFound) && !isDenied(err):
			return nil, err
		case first == nil:
			first = err
		}
	}
	if isDenied(first) {
		return nil, first
	}
	return nil, nil
}

// Set writes the key at an sdb address. With keep, the secret's other keys stay.
func (c *Client) Set(ctx context.Context, address string, v any, keep bool) error {
	all, err := locations(address)
	if err != nil {
		return err
	}
	at, secret := all[0], stored{data: value.NewDict()}
	if keep {
		old, err := c.read(ctx, at.path)
		if err == nil {
			secret = old
		} else if !errors.Is(err, errNotFound) {
			return err
		}
	}
	secret.data.Set(at.key, v)
	return c.write(ctx, at.path, secret)
}
