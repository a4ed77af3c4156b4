package api_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/master/connect"
)

func (s *site) remote(address, token string) *client.Client {
	return must(must(client.Endpoint{URL: address}.Open()).Dial(s.Context(), token, func(error) {}))
}

func remoteCall[Request, Reply any](method wire.Method[Request, Reply], request Request) func(context.Context, *client.Client) error {
	return func(ctx context.Context, c *client.Client) error {
		_, err := bus.Call(ctx, c.Client, method, request)
		return err
	}
}

func onMinion(target, function string, args fn.Args) wire.Spec {
	return wire.Spec{Kind: wire.Local, Target: value.Box{V: target}, Call: wire.CallOf(function, args)}
}

func TestEveryRemoteRequestWithEveryCaller(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1", "db1"})
	ping := onMinion("db1", "test.ping", fn.Call())
	others := must(s.bus.Submit(s.Context(), ping))
	event := wire.Item{Event: &wire.Event{Tag: "a", Data: value.Box{V: value.NewDict()}}}
	type request struct {
		admitted string
		make     func(context.Context, *client.Client) error
	}
	requests := map[string]request{
		"session":        {"operator intern nobody runner wheel jobs events hooks reactor", remoteCall(client.ShowSession, wire.Nothing{})},
		"submit":         {"operator", remoteCall(wire.Submit, wire.Order{Spec: ping})},
		"await":          {"runner jobs", remoteCall(wire.Await, wire.Progress{JID: others.JID})},
		"preview":        {"operator", remoteCall(wire.Preview, ping)},
		"api.consult":    {"runner reactor", remoteCall(wire.Consult, wire.Spec{Kind: wire.Runner, Call: wire.CallOf("reactor.queue", fn.Call("a"))})},
		"inspect":        {"wheel", remoteCall(wire.Inspect, wire.CallOf("key.list", fn.Call("all")))},
		"send":           {"runner", remoteCall(wire.Send, wire.Batch{First: wire.Number{Counter: 1}, Items: []wire.Item{event}})},
		"follow":         {"runner events", remoteCall(wire.Follow, wire.Cursor{NoWait: true})},
		"why":            {"runner events", remoteCall(wire.Why, others.JID)},
		"runs.list":      {"runner jobs", remoteCall(wire.ListRuns, wire.RunFilter{})},
		"runs.show":      {"runner jobs", remoteCall(wire.ShowRun, wire.RunQuery{JID: others.JID})},
		"rules.status":   {"runner reactor", remoteCall(wire.RuleStatus, wire.Nothing{})},
		"rules.failures": {"runner reactor", remoteCall(wire.RuleFailures, 1)},
		"rules.retry":    {"runner reactor", remoteCall(wire.RuleRetry, wire.ReactionRetry{Reaction: 1})},

		string(connect.StatusMethod): {"runner jobs", remoteCall(connect.StatusMethod, wire.Nothing{})},
	}
	tokens := map[string]string{}
	for _, user := range strings.Fields("operator intern nobody") {
		tokens[user] = s.login(user)
	}
	for _, scope := range strings.Fields("runner wheel jobs events hooks reactor") {
		tokens[scope] = s.token(scope, "['@"+scope+"']", 0)
	}
	for _, method := range api.RemoteMethods() {
		r, listed := requests[method]
		if !listed {
			t.Fatalf("this test lacks the method %s", method)
		}
		for role, token := range tokens {
			err := r.make(s.Context(), s.remote(s.url, token))
			if errors.Is(err, fs.ErrPermission) == slices.Contains(strings.Fields(r.admitted), role) {
				t.Errorf("%s by %s: got %v, and only these may: %s", method, role, err, r.admitted)
			}
		}
	}
	admin := s.remote(s.url, s.login("admin"))
	for _, closed := range []func(context.Context, *client.Client) error{
		remoteCall(wire.Grant, wire.Granting{}), remoteCall(wire.SubmitAs, wire.LimitedOrder{Anywhere: true}), remoteCall(wire.Forget, "audit"),
	} {
		if err := closed(s.Context(), admin); err == nil || !strings.Contains(err.Error(), "works only on the master") {
			t.Errorf("a request that is not in the table: got %v", err)
		}
	}
	if _, err := admin.Submit(s.Context(), wire.Spec{Kind: wire.State, Call: wire.Call{Fun: "test.nop"}}); err == nil {
		t.Error("a state was started on the master")
	}
}

func TestARemoteJobHasOnlyWhatTheAPITakes(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1"})
	limited := s.remote(s.url, s.token("limited", "[{'web*': [{test.arg: {args: [null]}}]}]", 0))
	keywords := value.NewDict()
	keywords.Put(value.Entry{Key: "n", Value: int64(5), Raw: "abc"})
	spec := onMinion("web1", "test.arg", fn.Args{Positional: []any{value.Marked("in the open", value.Secret)}, Keywords: keywords})
	spec.User, spec.Options = "root", value.NewDict("metadata", "kept", "executor_opts", "dropped")
	jid := must(limited.Run(s.Context(), spec))[0].JID
	job := s.do(s.login("admin"), "GET /jobs/"+jid, "").is(200, `"User": "token:limited"`, "in the open", "kept")
	if strings.Contains(job.text, "dropped") || strings.Contains(job.text, "abc") {
		t.Errorf("the job is %s", job.text)
	}
	if _, err := limited.Submit(s.Context(), onMinion("web1", "test.arg", fn.Call("a", "env=b"))); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a keyword among the positional arguments: got %v", err)
	}
}

func TestOnlyItsCallerGetsAJobsPillar(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1"})
	caller, reader := s.remote(s.url, s.login("admin")), s.remote(s.url, s.login("admin"))
	own := must(caller.Run(s.Context(), onMinion("web1", "pillar.get", fn.Call("none", "private"))))[0]
	read := must(bus.Call(s.Context(), reader.Client, wire.Await, wire.Progress{JID: own.JID})).Returns[0]
	if own.Value.V != "private" || read.Value.V != value.Masked {
		t.Errorf("the caller got %v, and a reader %v", own.Value.V, read.Value.V)
	}
}

func TestARetryShowsTheRunOnlyToWhoMayReadIt(t *testing.T) {
	s := startSite(t, strings.Replace(usualConfig, " runner,", "", 1), nil,
		"fails.sls", "a: {test.configurable_test_state: [{result: False}, {comment: the step's output}]}")
	must(s.bus.Run(s.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("state.orch", fn.Call("fails"))}))
	jid := must(bus.Call(s.Context(), s.bus.Client, wire.ListRuns, wire.RunFilter{}))[0].JID
	retry := func(c *client.Client, jid string) wire.Return {
		return must(c.Run(s.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("orch.retry", fn.Call(jid))}))[0]
	}
	steerer := s.remote(s.url, s.token("steerer", "['@orch']", 0))
	if got := retry(steerer, jid); got.Code == 0 || got.Value.V != "The run has not succeeded. Its result needs the permission @jobs." {
		t.Errorf("without @jobs: got the code %d and %s", got.Code, value.Repr(got.Value.V))
	}
	numbered := func(runner string) string {
		spec := wire.Spec{Kind: wire.Runner, Call: wire.CallOf(runner, fn.Call("404"))}
		return must(bus.Call(s.Context(), steerer.Client, wire.Submit, wire.Order{Number: wire.Number{Epoch: 1}, Spec: spec})).JID
	}
	if numbered("orch.retry") == numbered("orch.pause") {
		t.Error("another function with the number of a retry got that retry's job")
	}
	wantIn(t, value.Str(retry(steerer, "404").Value.V), "404")
	reader := s.remote(s.url, s.token("reader", "['@orch', '@jobs']", 0))
	wantIn(t, value.Str(retry(reader, jid).Value.V), "the step's output")
}

func TestARemoteCallWithoutAJobIsOnlyForListings(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1"})
	admin := s.remote(s.url, s.login("admin"))
	for _, unrecorded := range []func(context.Context, *client.Client) error{
		remoteCall(wire.Consult, wire.Spec{Kind: wire.Runner, Call: wire.CallOf("pillar.show_pillar", fn.Call("web1"))}),
		remoteCall(wire.Consult, onMinion("web1", "key.list", fn.Call("all"))),
		remoteCall(wire.Inspect, wire.Call{Fun: "custom.function"}),
	} {
		if err := unrecorded(s.Context(), admin); err == nil || !strings.Contains(err.Error(), "needs a job") {
			t.Errorf("got %v", err)
		}
	}
	for _, call := range []wire.Call{
		wire.CallOf("key.list", fn.Call("all")), wire.CallOf("key.print", fn.Call("*")), wire.CallOf("key.finger", fn.Call("*")),
		wire.CallOf("key.kinds", fn.Call("*")), {Fun: "listener.list"},
	} {
		if err := remoteCall(wire.Inspect, call)(s.Context(), admin); err != nil {
			t.Errorf("%s: %v", call.Fun, err)
		}
	}
}

func TestADisabledClientNamesWhatToEnable(t *testing.T) {
	s := startSite(t, strings.Replace(usualConfig, "local, local_async, local_batch, local_subset, ", "", 1), nil)
	admin := s.remote(s.url, s.login("admin"))
	all := onMinion("*", "test.ping", fn.Call())
	batch, subset := all, all
	batch.Batch, subset.Subset = "1", 1
	for name, spec := range map[string]wire.Spec{"local": all, "local_batch": batch, "local_subset": subset} {
		_, err := admin.Submit(s.Context(), spec)
		wantIn(t, fmt.Sprint(err), "add "+name+" to the list netapi_enable_clients")
	}
}

func TestARepeatedRemoteRequestTakesEffectOnce(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1"})
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(s.url)))
	var requests atomic.Int32
	losesAnswers := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%2 == 1 {
			proxy.ServeHTTP(w, r)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer losesAnswers.Close()
	c := s.remote(losesAnswers.URL, s.login("admin"))
	must(c.Run(s.Context(), onMinion("web1", "test.echo", fn.Call("once"))))
	if err := c.Sender().Send(s.Context(), wire.Event{Tag: "once", Data: value.Box{V: value.NewDict()}}); err != nil {
		t.Fatal(err)
	}
	page := must(bus.Call(s.Context(), s.bus.Client, wire.Follow, wire.Cursor{NoWait: true, Where: `tag == "once" || tag endsWith "/new" && data.fun == "test.echo"`}))
	if len(page.Events) != 2 || requests.Load() < 7 {
		t.Errorf("%d requests made %d jobs and events, want one of each", requests.Load(), len(page.Events))
	}
}

// natron runs a command, and returns all that it printed. It must end with a code.
func natron(t *testing.T, code int, stdin string, args ...string) string {
	t.Helper()
	var out lockedBuffer
	if got := cmdtest.Main(t.Context(), append([]string{"natron"}, args...), bytes.NewBufferString(stdin), &out, &out); got != code {
		t.Errorf("%v ended with %d, want %d: %s", args, got, code, out.String())
	}
	return out.String()
}

func wantIn(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

func TestLoginVerifiesTheMaster(t *testing.T) {
	t.Setenv("NATRON_LOGIN_FILE", filepath.Join(t.TempDir(), "login.json"))
	s := newSite(t, withTLS(usualConfig), nil)
	s.certify()
	s.start()
	address, admin := s.url, "admin\n"+secret+"\n"
	wantIn(t, natron(t, 0, admin, "run", "-c", s.Dir, "-a", "sharedsecret", "test.arg", "pinned"), "pinned")
	wantIn(t, natron(t, 1, admin, "login", address), "--ca-file names the authority")
	wantIn(t, natron(t, 1, admin, "login", "http://salt.invalid"), "unencrypted")
	wantIn(t, natron(t, 0, admin, "login", address, "--ca-file", filepath.Join(s.tree, "api.crt")), "as admin")
	wantIn(t, natron(t, 0, "", "run", "test.arg", "verified"), "verified")

	other := httptest.NewTLSServer(http.NotFoundHandler())
	defer other.Close()
	pinned := must(client.Endpoint{URL: other.URL, CertificateFile: filepath.Join(s.tree, "api.crt")}.Open())
	if _, err := pinned.LogIn(t.Context(), "a", "b", "c"); err == nil || !strings.Contains(err.Error(), "it is not the one in") {
		t.Errorf("another certificate: got %v", err)
	}
}

func TestNoCredentialFollowsARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	first := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer first.Close()
	remote := must(client.Endpoint{URL: first.URL}.Open())
	_, byPassword := remote.LogIn(t.Context(), "a", "b", "c")
	_, byToken := remote.Dial(t.Context(), "token", nil)
	for _, err := range []error{byPassword, byToken} {
		if err == nil || !strings.Contains(err.Error(), "redirects to "+elsewhere.URL) {
			t.Errorf("got %v", err)
		}
	}
}

func TestLoginBySignOn(t *testing.T) {
	t.Setenv("NATRON_LOGIN_FILE", filepath.Join(t.TempDir(), "login.json"))
	p := startProvider(t, (*httptest.Server).Start)
	s, user := newSite(t, p.config(), nil), &pasting{browser: newBrowser(t)}
	s.start()
	p.QueueUser(ann())
	if cmdtest.Main(t.Context(), []string{"natron", "login", s.url, "--no-browser"}, user, &user.printed, &user.printed) != 0 {
		t.Fatal(user.printed.String())
	}
	wantIn(t, natron(t, 0, "", "login"), "as oidc:ann@example.com")
	natron(t, 0, "", "orch", "list")
	wantIn(t, natron(t, 1, "", "pause"), "oidc:ann@example.com may not")
	wantIn(t, natron(t, 0, secret, "login", s.url, "--username", "admin"), "as admin")
}
