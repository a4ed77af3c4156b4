package api

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	random "math/rand/v2"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api/acl"
)

// tokenBytes is the randomness in a token, which is written in hexadecimal.
const tokenBytes = 20

func newNumber() wire.Number { return wire.Number{Epoch: random.Uint64(), Counter: 1} }

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func sign(key string, message []byte) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(message)
	return mac.Sum(nil)
}

// newToken returns a token, and makes it that of a credential which lasts for a time, or for ever for 0.
func newToken(c *wire.Credential, lifetime time.Duration) string {
	secret := make([]byte, tokenBytes)
	_, _ = rand.Read(secret) // it never fails
	token := hex.EncodeToString(secret)
	c.Hash, c.Start = hashOf(token), clock.Now().UnixMicro()
	if lifetime != 0 {
		c.Expire = c.Start + lifetime.Microseconds()
	}
	return token
}

// AddToken stores an API token with a permission list, and returns it. A lifetime of 0 never ends.
func AddToken(ctx context.Context, c *client.Client, name string, permissions *value.List, lifetime time.Duration) (string, error) {
	return mint(ctx, c, wire.Credential{Name: name, Token: true, Permissions: permissions}, lifetime)
}

// AddLogin logs a user in with no password and with a permission list of its own, and returns the login's token.
func AddLogin(ctx context.Context, c *client.Client, user string, permissions *value.List, lifetime time.Duration) (string, error) {
	return mint(ctx, c, wire.Credential{Name: user, Permissions: permissions}, lifetime)
}

func mint(ctx context.Context, c *client.Client, credential wire.Credential, lifetime time.Duration) (string, error) {
	if err := wire.CheckID(credential.Name); err != nil {
		return "", err
	}
	if _, err := acl.Parse(credential.Permissions, c.Config.Opts.Dict("nodegroups")); err != nil {
		return "", err
	}
	token := newToken(&credential, lifetime)
	_, err := bus.Call(ctx, c.Client, wire.Grant, wire.Granting{Number: newNumber(), Credential: credential, By: client.User()})
	return token, err
}

// Revoke ends an API token, or a user's logins.
func Revoke(ctx context.Context, c *client.Client, what wire.Revocation) error {
	what.Number, what.By = newNumber(), client.User()
	_, err := bus.Call(ctx, c.Client, wire.Revoke, what)
	return err
}

// ResumeToken lets an API token in again that a restore has suspended.
func ResumeToken(ctx context.Context, c *client.Client, name string) error {
	_, err := bus.Call(ctx, c.Client, wire.ResumeToken, wire.Resumption{Number: newNumber(), Token: name, By: client.User()})
	return err
}
