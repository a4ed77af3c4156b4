package api

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var (
	// deliveryHeaders are where senders put the id that is the same when they repeat a delivery. The first is signed.
	deliveryHeaders = []string{"Webhook-Id", "X-GitHub-Delivery", "X-Gitea-Delivery", "Idempotency-Key", "X-Delivery-Id"}
	// A header is left out of a webhook's event if its name has one of credentialWords, and is a secret there if it has
	// one of secretWords. With a signature, a reader of events could send the webhook again.
	credentialWords = []string{"authorization", "cookie", "x-auth-token"}
	secretWords     = []string{"signature", "hmac", "token", "secret", "key", "pass", "auth", "jwt", "referer"}
)

// hookPath returns what follows webhook_url, without empty parts.
func (x *exchange) hookPath() string {
	return strings.Join(strings.FieldsFunc(x.r.PathValue("path"), func(r rune) bool { return r == '/' }), "/")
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
	d := wire.Delivery{Number: newNumber(), Tag: strings.TrimSuffix("salt/netapi/hook/"+path, "/")}
	scope := d.Tag + "\n" + x.caller.name() // one sender's ids say nothing of another's
	var err error
	if d.Events, err = x.hookEvents(scope); err != nil {
		return err
	}
	if x.caller != nil {
		d.Credential = x.caller.Hash
	} else {
		d.Signed = len(x.hookSecrets()) > 0 // nothing else gets past the gate there
	}
	for _, name := range deliveryHeaders {
		if id := x.r.Header.Get(name); id != "" && d.ID == "" {
			d.ID = hashOf(scope + "\n" + id)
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
	case delivered.ConflictingEvent > 0:
		return refuse(http.StatusConflict, "the source and id of CloudEvent %d came with another type, subject or data before, so nothing was stored; "+
			"give each new event an id of its own", delivered.ConflictingEvent)
	case delivered.Conflict:
		return refuse(http.StatusConflict, "this delivery id came with another body before, so nothing was stored; give each new body an id of its own")
	case delivered.Repeat:
		x.w.Header().Set("Natron-Repeat", "true")
	}
	return x.reply(http.StatusOK, value.NewDict("success", true))
}

// hookEvents returns the events that the request holds.
func (x *exchange) hookEvents(scope string) ([]wire.HookEvent, error) {
	headers := x.hookHeaders()
	contents, err := x.hookContents(headers)
	if err != nil {
		return nil, err
	}
	if value.Weight(headers, largestBody)*len(contents) > largestBody {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the headers are too large to be stored with each of %d events", len(contents))
	}
	events := make([]wire.HookEvent, len(contents))
	for i, content := range contents {
		if content.cloudEvent != nil {
			setCloudEventID(&events[i], scope, content.cloudEvent)
		}
		events[i].Data = x.hookData(content, headers)
	}
	return events, nil
}

// hookData returns the data of a webhook's event, without the API's own credentials if the sender has put them there.
func (x *exchange) hookData(content hookContent, headers *value.Dict) *value.Dict {
	post := content.post
	if !value.Truth(post) {
		post = value.NewDict()
	}
	data := value.NewDict("body", content.body, "post", post, "headers", headers)
	if content.cloudEvent != nil {
		data.Set("cloudevent", content.cloudEvent)
	}
	// A CloudEvent's own trace is the one that caused it, where the header may be that of a relay.
	for _, traceparent := range []string{x.r.Header.Get("Traceparent"), content.cloudEvent.Str("traceparent")} {
		if _, valid := wire.ParseTraceParent(traceparent); valid {
			data.Set("traceparent", traceparent)
		}
	}
	chunks, _ := value.Items(post)
	for _, chunk := range append([]any{post, content.cloudEvent.Get("data")}, chunks...) {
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
	return data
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
