package api_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// hooked returns one key of the data of each webhook's event, as JSON.
func (s *site) hooked(key string) (found []string) {
	for _, event := range call(s, wire.Follow, wire.Cursor{Tag: "salt/netapi/hook/*", NoWait: true}).Events {
		found = append(found, value.JSON{SortKeys: true}.Format(event.Data.Get(key)))
	}
	return found
}

func (s *site) wantHooked(key string, want ...string) {
	s.Helper()
	if got, want := strings.Join(s.hooked(key), "\n"), strings.Join(want, "\n"); got != want {
		s.Errorf("the events have as %s\n%s\nwant\n%s", key, got, want)
	}
}

func TestCloudEvents(t *testing.T) {
	s := startSite(t, usualConfig+"  webhook_disable_auth: True\n", nil)
	event := func(source, id string, n int) string {
		return fmt.Sprintf(`{"data": {"n": %d}, "id": %q, "source": %q, "specversion": "1.0", "type": "t"}`, n, id, source)
	}
	structured := func(body string) answer {
		return s.do("", "POST /hook/ce", body, "Content-Type", "application/cloudevents+json; charset=utf-8")
	}
	batch := func(events ...string) answer {
		return s.do("", "POST /hook/ce", "["+strings.Join(events, ",")+"]", "Content-Type", "application/cloudevents-batch+json")
	}
	binary := func(id, contentType, body string) answer {
		return s.do("", "POST /hook/ce", body, "Content-Type", contentType, "ce-specversion", "1.0", "ce-id", id, "ce-source", "a%20b", "ce-type", "t")
	}
	structured(event("a b", "1", 1)).is(200).has("Natron-Repeat", "")
	s.stopMaster()
	s.startMaster()
	binary("1", "application/json", `{"n":1}`).is(200).has("Natron-Repeat", "true")
	batch(event("a b", "1", 1), event("c", "1", 2), event("c", "1", 2), event("c", "2", 3)).is(200).has("Natron-Repeat", "")
	batch(event("c", "2", 3)).is(200).has("Natron-Repeat", "true")
	batch().is(200).has("Natron-Repeat", "")
	binary("2", "application/xml", "<a/>").is(200)
	binary("3", "application/octet-stream", "\xff\x00").is(200)

	batch(event("c", "new", 4), event("c", "2", 5)).is(409, "CloudEvent 2")
	batch(event("c", "new", 4), event("c", "", 5)).is(400, "CloudEvent 2 of the batch needs id")
	batch(strings.Repeat("{},", 1000) + "{}").is(413)
	structured(`[]`).is(400, "want a map")
	structured(strings.Replace(event("c", "new", 4), "1.0", "2.0", 1)).is(400, "specversion")
	binary("", "application/json", "{}").is(400, "needs id")
	binary("4", "application/json", "{").is(400, "cannot be read")
	s.wantHooked("cloudevent", event("a b", "1", 1), event("c", "1", 2), event("c", "2", 3),
		`{"data": "<a/>", "datacontenttype": "application/xml", "id": "2", "source": "a b", "specversion": "1.0", "type": "t"}`,
		`{"data_base64": "/wA=", "datacontenttype": "application/octet-stream", "id": "3", "source": "a b", "specversion": "1.0", "type": "t"}`)
}

func TestAWebhookKeepsAValidTraceparent(t *testing.T) {
	s := startSite(t, usualConfig+"  webhook_disable_auth: True\n", nil)
	const valid = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	later := "01" + valid[2:] + "-more"
	for _, header := range []string{valid, later, valid + "-more", "ff" + valid[2:], strings.ToUpper(valid), valid[:36] + "0000000000000000-01", "x"} {
		s.do("", "POST /hook/a", "{}", "traceparent", header).is(200)
	}
	s.do("", "POST /hook/a", "{}", "traceparent", later, "ce-traceparent", valid, "ce-specversion", "1.0", "ce-id", "1", "ce-source", "s", "ce-type", "t").is(200)
	s.wantHooked("traceparent", quoted(valid), quoted(later), "null", "null", "null", "null", "null", quoted(valid))
}

func TestStandardWebhooks(t *testing.T) {
	const old, current, other = "whsec_b2xkLWtleS1vbGQta2V5", "whsec_bmV3LWtleS1uZXcta2V5", "whsec_b3RoZXIta2V5LW90aGVy"
	t.Setenv("NATRON_TEST_HOOK_KEY", current)
	s := newSite(t, usualConfig+`  webhook_secret:
    billing: [`+old+`, 'sdb://osenv/NATRON_TEST_HOOK_KEY']
    other: `+other+`
    unset: 'sdb://osenv/NATRON_TEST_UNSET_KEY'
osenv: {driver: env}
`, nil)
	s.start()
	send := func(path, key, id, body string, age time.Duration, more ...string) answer {
		at := time.Now().Add(-age)
		signer, err := standardwebhooks.NewWebhook(key)
		if err != nil {
			signer = must(standardwebhooks.NewWebhookRaw([]byte(key)))
		}
		return s.do("", "POST /hook/"+path, body, append([]string{
			"webhook-id", id, "webhook-timestamp", strconv.FormatInt(at.Unix(), 10), "webhook-signature", "v1,AAAA " + must(signer.Sign(id, at, []byte(body))),
		}, more...)...)
	}
	send("billing", old, "1", `{"n": 1}`, 0).is(200)
	send("billing", current, "2", `{"n": 2}`, time.Minute).is(200).has("Natron-Repeat", "")
	send("billing", current, "1", `{"n": 1}`, 0, "Idempotency-Key", "new").is(200).has("Natron-Repeat", "true")
	send("billing", current, "1", `{"n": 1}`, 0, "ce-specversion", "1.0", "ce-id", "1", "ce-source", "s", "ce-type", "t").is(200).has("Natron-Repeat", "true")
	send("billing", other, "3", "{}", 0).is(401, "not the signature")
	send("billing", "sdb://osenv/NATRON_TEST_HOOK_KEY", "3", "{}", 0).is(401)
	send("billing", current, "3", "{}", 0, "webhook-id", "4").is(401, "not the signature")
	send("billing", current, "3", "{}", time.Hour).is(401, "5 minutes")
	send("billing", current, "3", "{}", -time.Hour).is(401, "5 minutes")
	send("billing", current, "", "{}", 0).is(401, "needs the headers")
	s.do("", "POST /hook/unset", "{}", "X-Hub-Signature-256", signature("", "{}")).is(503, "cannot be read")
	s.wantHooked("post", `{"n": 1}`, `{"n": 2}`)
	if seen := strings.Join(s.hooked("headers"), "") + s.log.String(); strings.Contains(seen, "v1,") || strings.Contains(seen, current) {
		t.Errorf("a signature or a key shows in %s", seen)
	}
}
