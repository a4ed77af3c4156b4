package api

import (
	"context"
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

const (
	githubSignature = "X-Hub-Signature-256"
	// A key from sdb is kept for sdbKeyLifetime, and a failure to read it for sdbRetryDelay. Anybody can make the API
	// look for a key, so that must not reach the store each time.
	sdbKeyLifetime = time.Minute
	sdbRetryDelay  = 2 * time.Second
	sdbTimeout     = 10 * time.Second
)

// hookSecret is a key that signs the webhooks whose paths match a glob.
type hookSecret struct {
	paths, key string
	// stored is set if the key is an sdb:// address.
	stored *storedKeys
}

// storedKeys is what an sdb:// address last gave.
type storedKeys struct {
	mu    sync.Mutex
	keys  []string
	err   error
	until time.Time
}

func parseHookSecrets(written any) (secrets []hookSecret, err error) {
	byPaths, isMap := written.(*value.Dict)
	if !isMap && written != nil {
		byPaths = value.NewDict("*", written)
	}
	for paths, v := range byPaths.All() {
		keys, ok := keysIn(v)
		if !ok {
			return nil, errors.New("webhook_secret: want text that is not empty, a list of such, or a map from globs of paths to either; put a number in quotes")
		}
		for _, key := range keys {
			secret := hookSecret{paths: strings.Trim(value.Str(paths), "/"), key: key}
			if connect.IsSDB(key) {
				secret.stored = &storedKeys{}
			}
			secrets = append(secrets, secret)
		}
	}
	return secrets, nil
}

// keysIn takes one text that is not empty, or a list of such.
func keysIn(v any) (keys []string, ok bool) {
	items, _ := value.Items(v)
	if len(items) == 0 {
		items = []any{v}
	}
	for _, item := range items {
		text, _ := value.String(item)
		if text == "" {
			return nil, false
		}
		keys = append(keys, text)
	}
	return keys, true
}

// keysOf returns the keys that a secret stands for now.
func (s *Server) keysOf(secret hookSecret) ([]string, error) {
	stored := secret.stored
	if stored == nil {
		return []string{secret.key}, nil
	}
	stored.mu.Lock()
	defer stored.mu.Unlock()
	if time.Now().Before(stored.until) {
		return stored.keys, stored.err
	}
	stored.keys, stored.err = s.readKeys(secret.key)
	stored.until = time.Now().Add(sdbKeyLifetime)
	if stored.err != nil {
		stored.until = time.Now().Add(sdbRetryDelay)
		s.process.Log.Error("a webhook_secret cannot be read", "paths", secret.paths, "cause", stored.err)
	}
	return stored.keys, stored.err
}

func (s *Server) readKeys(address string) ([]string, error) {
	// The answer serves other requests too, so it does not end with the one that asked.
	ctx, cancel := context.WithTimeout(context.Background(), sdbTimeout)
	defer cancel()
	found, err := s.readSDB(ctx, address)
	if err != nil {
		return nil, err
	}
	keys, ok := keysIn(found)
	if !ok {
		return nil, fmt.Errorf("%s gave a %s, want text that is not empty or a list of such", address, value.TypeName(found))
	}
	return keys, nil
}

// hookSecrets returns those of the webhook's path.
func (x *exchange) hookSecrets() []hookSecret {
	path := x.hookPath()
	return slices.DeleteFunc(slices.Clone(x.config.secrets), func(s hookSecret) bool { return !glob.Match(s.paths, path) })
}

// hookIsVerified admits a webhook that is rightly signed, or that needs neither a signature nor a login.
func (x *exchange) hookIsVerified() (bool, error) {
	secrets := x.hookSecrets()
	var verify func(key string, body []byte, header http.Header) error
	switch {
	case len(secrets) == 0:
		return x.config.OpenWebhooks, nil
	case x.r.Header.Get(githubSignature) != "":
		verify = verifyGitHub
	case x.r.Header.Get(standardwebhooks.HeaderWebhookSignature) != "":
		verify = verifyStandard
	default:
		return false, nil
	}
	body, err := x.rawBody()
	if err != nil {
		return false, err
	}
	unread := false
	for _, secret := range secrets {
		keys, failure := x.keysOf(secret)
		unread = unread || failure != nil
		for _, key := range keys {
			if err = verify(key, body, x.r.Header); err == nil {
				return true, nil
			}
		}
	}
	if unread { // the signature may be right, so the sender is to try again
		return false, refuse(http.StatusServiceUnavailable, "a secret of this path cannot be read now; the master's log has the cause")
	}
	return false, refuse(http.StatusUnauthorized, "%v", err)
}

func verifyGitHub(key string, body []byte, header http.Header) error {
	if !hmac.Equal([]byte(strings.ToLower(header.Get(githubSignature))), []byte("sha256="+hex.EncodeToString(sign(key, body)))) {
		return errors.New(githubSignature + " is not the signature of this body")
	}
	return nil
}

// verifyStandard checks a signature of Standard Webhooks. Their keys are written in base64, mostly after "whsec_", but
// some senders sign with the text as it is.
func verifyStandard(key string, body []byte, header http.Header) error {
	if decoded, err := standardwebhooks.NewWebhook(key); err == nil && decoded.Verify(body, header) == nil {
		return nil
	}
	raw, err := standardwebhooks.NewWebhookRaw([]byte(key))
	if err != nil {
		return err
	}
	switch err := raw.Verify(body, header); {
	case err == nil:
		return nil
	case errors.Is(err, standardwebhooks.ErrRequiredHeaders):
		return errors.New("webhook-signature needs the headers webhook-id and webhook-timestamp")
	case errors.Is(err, standardwebhooks.ErrInvalidHeaders):
		return errors.New("webhook-timestamp is not a Unix time in seconds")
	case errors.Is(err, standardwebhooks.ErrMessageTooOld), errors.Is(err, standardwebhooks.ErrMessageTooNew):
		return errors.New("webhook-timestamp is more than 5 minutes from the master's clock")
	}
	return errors.New("webhook-signature is not the signature of this id, timestamp and body")
}
