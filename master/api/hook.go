package api

import (
	"crypto/hmac"
	"encoding/hex"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

const signatureHeader = "X-Hub-Signature-256"

var (
	// deliveryHeaders are where senders put the id that is the same when they repeat a delivery.
	deliveryHeaders = []string{"X-GitHub-Delivery", "X-Gitea-Delivery", "Idempotency-Key", "X-Delivery-Id"}
	// A header is left out of a webhook's event if its name has one of credentialWords, and is a secret there if it has
	// one of secretWords. With a signature, a reader of events could send the webhook again.
	credentialWords = []string{"authorization", "cookie", "x-auth-token"}
	secretWords     = []string{"signature", "hmac", "token", "secret", "key", "pass", "auth", "jwt", "referer"}
)

// hookSecret is a key that signs the webhooks whose paths match a glob.
type hookSecret struct{ paths, key string }

func parseHookSecrets(written any) (secrets []hookSecret, err error) {
	byPaths, isMap := written.(*value.Dict)
	if !isMap && written != nil {
		byPaths = value.NewDict("*", written)
	}
	wrong := errors.New("webhook_secret: want text that is not empty, a list of such, or a map from globs of paths to either; put a number in quotes")
	for paths, v := range byPaths.All() {
		keys, _ := value.Items(v)
		if len(keys) == 0 {
			keys = []any{v}
		}
		for _, key := range keys {
			text, _ := value.String(key)
			if text == "" {
				return nil, wrong
			}
			secrets = append(secrets, hookSecret{strings.Trim(value.Str(paths), "/"), text})
		}
	}
	return secrets, nil
}

// hookPath returns what follows webhook_url, without empty parts.
func (x *exchange) hookPath() string {
	return strings.Join(strings.FieldsFunc(x.r.PathValue("path"), func(r rune) bool { return r == '/' }), "/")
}

// hookSecrets returns those of the webhook's path.
func (x *exchange) hookSecrets() []hookSecret {
	path := x.hookPath()
	return slices.DeleteFunc(slices.Clone(x.config.secrets), func(s hookSecret) bool { return !glob.Match(s.paths, path) })
}

// hookIsVerified admits a webhook that is rightly signed, or that needs neither a signature nor a login.
func (x *exchange) hookIsVerified() (bool, error) {
	secrets, signature := x.hookSecrets(), x.r.Header.Get(signatureHeader)
	if len(secrets) == 0 || signature == "" {
		return len(secrets) == 0 && x.config.OpenWebhooks, nil
	}
	body, err := x.rawBody()
	if err != nil {
		return false, err
	}
	for _, secret := range secrets {
		if hmac.Equal([]byte(strings.ToLower(signature)), []byte("sha256="+hex.EncodeToString(sign(secret.key, body)))) {
			return true, nil
		}
	}
	return false, refuse(http.StatusUnauthorized, "%s is not the signature of this body", signatureHeader)
}

func (x *exchange) mayHook() error {
	allowed, err := x.caller.may.Hook(x.hookPath(), !x.caller.Token)
	return x.caller.admit("send this webhook, which needs @hooks", allowed, err)
}

// receiveHook answers once the event is committed.
func (x *exchange) receiveHook() error {
	path := x.hookPath()
	if parts := strings.Split(path, "/"); slices.Contains(parts, "..") || slices.Contains(parts, ".") {
		return refuse(http.StatusBadRequest, "a part of the webhook's path is . or ..")
	}
	data, err := x.hookData()
	if err != nil {
		return err
	}
	d := wire.Delivery{Number: newNumber(), Tag: strings.TrimSuffix("salt/netapi/hook/"+path, "/"), Data: data}
	if x.caller != nil {
		d.Credential = x.caller.Hash
	} else {
		d.Signed = len(x.hookSecrets()) > 0 // nothing else gets past the gate there
	}
	for _, name := range deliveryHeaders {
		if id := x.r.Header.Get(name); id != "" && d.ID == "" {
			d.ID = hashOf(d.Tag + "\n" + x.caller.name() + "\n" + id)
			d.Digest = hashOf(string(x.raw))
		}
	}
	delivered, err := ask(x, wire.Deliver, d)
	switch {
	case err != nil:
		return err
	case delivered.Ended:
		return errNoLogin
	case delivered.Full != "":
		return refuse(http.StatusServiceUnavailable, "%s", delivered.Full)
	case delivered.Conflict:
		return refuse(http.StatusConflict, "this delivery id came with another body before, so nothing was stored; give each new body an id of its own")
	case delivered.Repeat:
		x.w.Header().Set("Natron-Repeat", "true")
	}
	return x.reply(http.StatusOK, value.NewDict("success", true))
}

// hookData returns the data of a webhook's event, without the API's own credentials if the sender has put them there.
func (x *exchange) hookData() (*value.Dict, error) {
	post, err := x.body()
	if err != nil {
		return nil, err
	}
	if !value.Truth(post) {
		post = value.NewDict()
	}
	data := value.NewDict("body", string(x.raw), "post", post, "headers", x.hookHeaders())
	chunks, isList := value.Items(post)
	if !isList {
		chunks = []any{post}
	}
	for _, chunk := range chunks {
		if fields, _ := chunk.(*value.Dict); fields.Has("eauth") && fields.Has("password") {
			fields.Set("password", value.Masked)
			data.Set("body", value.Masked)
		}
	}
	if token := x.presentedToken(); len(token) == 2*tokenBytes { // also where the gate had no need to look at it
		data = value.MapLeaves(data, func(leaf any) any {
			if text, _ := value.String(leaf); strings.Contains(text, token) {
				return strings.ReplaceAll(text, token, value.Masked)
			}
			return leaf
		}).(*value.Dict)
	}
	wire.Item{Grains: data}.Distrust()
	return data, nil
}

// hookHeaders leaves out the API's own credentials, which a signature is where the path has a secret. Those of others
// are kept as secrets, for reactions that check them themselves.
func (x *exchange) hookHeaders() *value.Dict {
	headers, signed := value.NewDict(), len(x.hookSecrets()) > 0
	for _, name := range slices.Sorted(maps.Keys(x.r.Header)) {
		lower := strings.ToLower(name)
		mentions := func(word string) bool { return strings.Contains(lower, word) }
		text := strings.Join(x.r.Header[name], ", ")
		switch {
		case slices.ContainsFunc(credentialWords, mentions), signed && mentions("signature"):
		case lower != "idempotency-key" && slices.ContainsFunc(secretWords, mentions):
			headers.Set(name, value.Marked(text, value.Secret))
		default:
			headers.Set(name, text)
		}
	}
	headers.Update(value.NewDict("Host", x.r.Host, "Remote-Addr", addressOf(x.r).String()))
	return headers
}
