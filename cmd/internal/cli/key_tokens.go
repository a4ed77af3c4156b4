package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

// tokenFlags describe the API token that --add-token makes.
type tokenFlags struct {
	allow    []string
	lifetime time.Duration
}

func (t *tokenFlags) declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&t.allow, "allow", nil, "an `entry` of the new token's permission list, such as @events or '{web*: [test.ping]}'; may be repeated")
	flags.Var(seconds{&t.lifetime}, "expire", "how long the new token lasts, such as 90d (default: until it is revoked)")
}

// permissions reads each --allow as one entry, or as a list of them.
func (t *tokenFlags) permissions() (*value.List, error) {
	list := value.NewList()
	for _, text := range t.allow {
		var entry any = text
		if strings.ContainsAny(text, "{[ ") {
			var err error
			if entry, err = yaml.Parse("--allow", text); err != nil {
				return nil, fmt.Errorf("%w; an entry with a brace, a bracket or a space is YAML", err)
			}
		}
		items, isList := value.Items(entry)
		if !isList {
			items = []any{entry}
		}
		list.Items = append(list.Items, items...)
	}
	if len(list.Items) == 0 {
		return nil, errors.New("a token needs permissions; give them with --allow, as in --allow @events")
	}
	return list, nil
}

// addToken prints the token, which cannot be shown again, by itself on standard output.
func (k *keyTool) addToken(ctx context.Context, name string) error {
	permissions, err := k.token.permissions()
	if err != nil {
		return err
	}
	token, err := api.AddToken(ctx, k.client, name, permissions, k.token.lifetime)
	if err != nil {
		return err
	}
	if k.printer.Format != "" {
		return k.printer.Print(value.NewDict("name", name, "token", token))
	}
	_, err = fmt.Fprintln(k.stdout, token)
	return err
}

func (k *keyTool) revokeToken(ctx context.Context, name string) error {
	return api.Revoke(ctx, k.client, wire.Revocation{Token: name})
}

func (k *keyTool) resumeToken(ctx context.Context, name string) error {
	return api.ResumeToken(ctx, k.client, name)
}

func (k *keyTool) revokeLogins(ctx context.Context, user string) error {
	return api.Revoke(ctx, k.client, wire.Revocation{User: user})
}

func (k *keyTool) listTokens(ctx context.Context, _ string) error {
	tokens, err := bus.Call(ctx, k.client.Client, wire.ListTokens, wire.Nothing{})
	if err != nil {
		return err
	}
	byName := value.NewDict()
	for _, token := range tokens {
		entry := value.NewDict("allow", token.Permissions, "created", wire.Stamp(token.Start), "expires", nil)
		byName.Set(token.Name, entry)
		if token.Expire != 0 {
			entry.Set("expires", wire.Stamp(token.Expire))
		}
		if token.Suspended {
			entry.Set("suspended", true)
		}
	}
	return k.printer.Print(byName)
}
