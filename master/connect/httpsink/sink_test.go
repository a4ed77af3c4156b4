package httpsink

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
)

const secretPath = "/hooks/s3cr3t-token"

type received struct {
	*http.Request
	body string
}

// receiver is a server that keeps its requests.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	requests []received
}

func newReceiver(t *testing.T, answer http.HandlerFunc) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.requests = append(r.requests, received{request, string(body)})
		r.mu.Unlock()
		if answer != nil {
			answer(w, request)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) all() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

func configure(t *testing.T, options string) (*connect.Endpoint[connect.Sink], error) {
	t.Helper()
	parsed, err := yaml.Parse("master", "{"+options+"}")
	if err != nil {
		t.Fatal(err)
	}
	return connect.NewDriver("http", Open).Configure(parsed.(*value.Dict))
}

// open opens a sink whose options are YAML. In sdb, a key stands for itself.
func open(t *testing.T, server, options string) connect.Sink {
	t.Helper()
	endpoint, err := configure(t, fmt.Sprintf("url: 'sdb://%s%s', %s", server, secretPath, options))
	if err != nil {
		t.Fatal(err)
	}
	resolve := func(_ context.Context, address string) (any, error) {
		return strings.TrimPrefix(address, "sdb://"), nil
	}
	sink, err := endpoint.Open(t.Context(), connect.Setup{Name: "chat"}, resolve)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sink.Close() })
	return sink
}

func event(seq uint64, data ...any) connect.Event {
	return connect.Event{Logged: wire.Logged{Seq: seq, Time: 1e15, Tag: "app/deployed", Data: value.NewDict(data...)}}
}

func send(t *testing.T, sink connect.Sink, events ...connect.Event) {
	t.Helper()
	if sent, err := sink.Send(t.Context(), events); sent != len(events) || err != nil {
		t.Fatalf("sent %d: %v", sent, err)
	}
}

// fail sends an event that must not be taken, and returns why it was not.
func fail(t *testing.T, sink connect.Sink) error {
	t.Helper()
	sent, err := sink.Send(t.Context(), []connect.Event{event(1)})
	if sent != 0 || err == nil || strings.Contains(err.Error(), "s3cr3t") || strings.Contains(err.Error(), "127.0.0.1") {
		t.Fatalf("sent %d: %v", sent, err)
	}
	return err
}

func isRefusal(err error) bool { return errors.As(err, new(*connect.RefusedError)) }

func TestBody(t *testing.T) {
	const hostile = `", "admin": true, "x": "{{ 7*7 }}` + "\n"
	end := (&record.Run{JID: "1", Mods: []string{"deploy"}, URL: "https://salt/1"}).End(record.RunFailed, "")
	e := event(7, "text", value.Marked(hostile, value.Event), "n", int64(2), "list", value.NewList(int64(1)))
	e.Data.Update(end.Data(nil))
	for options, want := range map[string]string{
		``: string(e.AppendJSON(nil)),
		`json: {text: '{{ data.mods }} failed: {{ data.url }}'}`:     `{"text":"deploy failed: https://salt/1"}`,
		`json: {text: 'said {{ data.text }}'}`:                       `{"text":"said \", \"admin\": true, \"x\": \"{{ 7*7 }}\n"}`,
		`json: ['{{ data.n }}', '{{ data.n | string }}', 1.5, null]`: `[2,"2",1.5,null]`,
		`json: {a: {b: '{{- data.list -}}'}, '{{ k }}': True}`:       `{"a":{"b":[1]},"{{ k }}":true}`,
		`json: '{{ {"seq": seq, "tag": event.tag, "by": sender} }}'`: `{"seq":7,"tag":"app/deployed","by":""}`,
		`json: ['{{ data.list.append(2) }}', '{{ seq + 1 }}']`:       `[null,8]`,
		`json: ['{{ data.list | map("string") }}', '{{ time }}']`:    `[["1"],"2001-09-09T01:46:40.000000Z"]`,
		`json: {key: 'sdb://{{ not a template'}`:                     `{"key":"{{ not a template"}`,
	} {
		server := newReceiver(t, nil)
		send(t, open(t, server.URL, options), e)
		if got := server.all()[0].body; got != want {
			t.Errorf("%s:\n got %s\nwant %s", options, got, want)
		}
	}
	if got := value.Repr(e.Data.Get("list")); got != "[1]" {
		t.Errorf("a template has changed the event: %s", got)
	}
}

func TestFailedTemplateRefusesItsEventAlone(t *testing.T) {
	for _, template := range []string{`{{ data.name }}`, `hello {{ data.name }}`, `{{ [data.name] }}`, `{% if seq == 2 %}{% include "x" %}{% endif %}`} {
		server := newReceiver(t, nil)
		sink := open(t, server.URL, "json: {text: '"+template+"'}")
		sent, err := sink.Send(t.Context(), []connect.Event{event(1, "name", "a"), event(2)})
		if sent != 1 || !isRefusal(err) || !strings.Contains(err.Error(), "json.text") {
			t.Errorf("%s: sent %d: %v", template, sent, err)
		}
		send(t, sink, event(3, "name", "c"))
	}
}

func TestHeadersAndSignature(t *testing.T) {
	const secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	server := newReceiver(t, nil)
	options := "method: put, headers: {x-team: ops, Host: chat}, username: me, password: hunter2, secret: " + secret
	elsewhere := event(1)
	elsewhere.Time++
	send(t, open(t, server.URL, options), event(1), event(2), elsewhere)
	send(t, open(t, server.URL, options), event(1))
	verifier, _ := webhooks.NewWebhook(secret)
	var ids []string
	for _, r := range server.all() {
		if err := verifier.Verify([]byte(r.body), r.Header); err != nil {
			t.Error(err)
		}
		_, password, _ := r.BasicAuth()
		got := fmt.Sprint(r.Method, r.Host, r.Header["X-Team"], r.Header["Content-Type"], r.Header["Idempotency-Key"], password)
		if got != "PUTchat[ops] [application/json] []hunter2" {
			t.Errorf("got %s", got)
		}
		ids = append(ids, r.Header.Get("webhook-id"))
	}
	if ids[0] != ids[3] || ids[0] == ids[1] || ids[0] == ids[2] {
		t.Errorf("the ids are %q, want only the first and the last alike", ids)
	}
}

func TestOnlyStatusesThatBlameTheBodyAreRefusals(t *testing.T) {
	for code, refused := range map[int]bool{
		400: true, 409: true, 413: true, 422: true,
		401: false, 403: false, 404: false, 405: false, 408: false, 410: false, 415: false, 429: false, 500: false, 503: false,
	} {
		server := newReceiver(t, func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "no_text\n at "+r.URL.Path+" for "+strings.Fields(r.Header.Get("X-Key"))[1], code)
		})
		err := fail(t, open(t, server.URL, "headers: {X-Key: Bearer s3cr3t-header}"))
		if isRefusal(err) != refused || !strings.Contains(err.Error(), fmt.Sprint(code)) || strings.Contains(err.Error(), "no_text at") != refused {
			t.Errorf("%d: %v", code, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "99999999999999999999": time.Hour, "Fri, 01 May 2026 12:00:30 GMT": 30 * time.Second,
		"0": 0, "-1": 0, "soon": 0, "Fri, 01 May 2026 11:00:00 GMT": 0,
	} {
		server := newReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Fri, 01 May 2026 12:00:00 GMT")
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		busy := new(connect.BusyError)
		if err := fail(t, open(t, server.URL, "")); errors.As(err, &busy) != (want > 0) || busy.Wait != want {
			t.Errorf("Retry-After: %s waits %s, want %s", header, busy.Wait, want)
		}
	}
}

func TestRedirects(t *testing.T) {
	other := newReceiver(t, nil)
	for _, c := range []struct {
		code     int
		location string
		followed bool
	}{
		{307, "/new", true}, {308, "/new", true},
		{301, "/new", false}, {302, "/new", false}, {303, "/new", false}, {307, other.URL, false}, {307, secretPath, false},
	} {
		server := newReceiver(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == secretPath {
				http.Redirect(w, r, c.location, c.code)
			}
		})
		sink := open(t, server.URL, "")
		if c.followed {
			send(t, sink, event(1))
			if all := server.all(); len(all) != 2 || all[1].body != all[0].body {
				t.Errorf("%d: got %v", c.code, all)
			}
		} else if err := fail(t, sink); isRefusal(err) || !strings.Contains(err.Error(), "redirect") {
			t.Errorf("%d: %v", c.code, err)
		}
	}
	if len(other.all()) > 0 {
		t.Error("an event has gone to another server")
	}
}

func TestUnreachableServerHoldsEvents(t *testing.T) {
	silent := newReceiver(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	secure := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer secure.Close()
	gone := newReceiver(t, nil)
	gone.Close()
	for want, sink := range map[string]connect.Sink{
		"did not answer in time": open(t, silent.URL, "timeout: 20ms"),
		"connection refused":     open(t, gone.URL, ""),
		"unknown authority":      open(t, secure.URL, ""),
		"should begin with":      open(t, strings.Replace(secure.URL, "https", "http", 1), ""),
	} {
		if err := fail(t, sink); isRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	send(t, open(t, secure.URL, fmt.Sprintf("tls: {ca: %q}", ca)), event(1))
}

func TestWrongOptions(t *testing.T) {
	for options, want := range map[string]string{
		`url: 'chat/s3cr3t'`:                              "url is no address",
		`url: 'http://h:port/s3cr3t'`:                     "url is no address",
		`url: 'http://h', json: '{{ salt.test.ping() }}'`: "cannot call salt functions",
		`url: 'http://h', tls: True`:                      "begins with http://",
		`url: 'http://h', method: GET`:                    "want POST",
		`url: 'http://h', timeout: 0`:                     "timeout is 0s",
		`url: 'http://h', secret: 's3cr3t!'`:              "secret is no key",
		`url: 'http://h', headers: {'a b': c}`:            `"a b"`,
		`url: 'http://h', headers: {a: "s3cr3t\nb: c"}`:   "one line of text for a",
		`url: 'http://h', json: {a: ['{{ x']}`:            "json.a[0]",
		`url: 'http://h', json: {a: '{{ x | nope }}'}`:    "nope",
	} {
		if _, err := configure(t, options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
}
