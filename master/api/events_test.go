package api_test

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

// events returns what reads the fields of a stream's next event.
func (a answer) events() func() map[string]string {
	lines := bufio.NewReader(a.Body)
	return func() map[string]string {
		a.t.Helper()
		for fields := map[string]string{}; ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				a.t.Fatalf("the stream ended: %v", err)
			}
			if name, text, isField := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); isField {
				fields[name] = text
			} else if fields["data"] != "" {
				return fields
			}
		}
	}
}

// ends checks that a stream ends in good order, and has no event with a text.
func (a answer) ends(without string) {
	a.t.Helper()
	if rest, err := io.ReadAll(a.Body); err != nil || strings.Contains(string(rest), without) {
		a.t.Errorf("the stream ended with %v after: %s", err, rest)
	}
}

func TestStreamsFilterResumeAndEnd(t *testing.T) {
	s := startSite(t, usualConfig, nil)
	admin := s.login("admin")
	query := "GET /events?tag=salt/netapi/hook/a/*&where=" + url.QueryEscape("data.post.n > 1")
	next := s.do("", query+"&token="+admin, "").is(200).events()
	for _, hook := range [][2]string{{"a/x", `{"n": 1}`}, {"b/x", `{"n": 2}`}, {"a/x", `{"n": 3, "text": "a\n\ndata: b"}`}, {"a/y", `{"n": 4}`}} {
		s.do(admin, "POST /hook/"+hook[0], hook[1]).is(200, `{"success": true}`)
	}
	first := next()
	if first["tag"] != "salt/netapi/hook/a/x" || !strings.Contains(first["data"], `"post": {"n": 3, "text": "a\n\ndata: b"}`) {
		t.Errorf("the first event is %v", first)
	}
	s.stopMaster()
	s.startMaster()
	if second := s.do(admin, query, "", "Last-Event-ID", first["id"]).is(200).events()(); second["tag"] != "salt/netapi/hook/a/y" {
		t.Errorf("after a restart the stream went on with %v", second)
	}
	s.do(admin, "GET /events?where=((", "").is(400, "condition")
	s.do(admin, "GET /events?after=x", "").is(400)
	s.do(admin, "GET /events?after=99999", "").is(409)
	s.do("", "GET /jobs?token="+admin, "").is(401)

	token, login, other := s.token("reader", "['@events']", 0), s.login("admin"), s.do(admin, "GET /events?tag=*/after", "").is(200).events()
	byToken, byLogin := s.do(token, "GET /events", "").is(200), s.do(login, "GET /events", "").is(200)
	s.do(login, "POST /logout", "").is(200)
	if err := api.Revoke(t.Context(), s.bus, wire.Revocation{Token: "reader"}); err != nil {
		t.Fatal(err)
	}
	s.do(admin, "POST /hook/after", "").is(200)
	byToken.ends("hook/after")
	byLogin.ends("hook/after")
	other()

	// On a slow machine a token may expire before its stream is open.
	for lifetime := 200 * time.Millisecond; lifetime < waitTimeout; lifetime *= 2 {
		brief := s.token("brief"+lifetime.String(), "['@events']", lifetime)
		if stream := s.do(brief, "GET /events", ""); stream.StatusCode == 200 {
			stream.ends("hook/")
			s.do(brief, "GET /events", "").is(401)
			return
		}
	}
	t.Error("no token lived long enough")
}

func TestAPlainStreamHasOnlyEvents(t *testing.T) {
	s := startSite(t, usualConfig, nil)
	admin := s.login("admin")
	lines := bufio.NewReader(s.do(admin, "GET /events", "").is(200).Body)
	s.do(admin, "POST /hook/first", "").is(200)
	for _, want := range []string{"retry: 400\n", "tag: ", "data: {", "id: ", "\n"} {
		if line := must(lines.ReadString('\n')); !strings.HasPrefix(line, want) {
			t.Fatalf("the line is %q, want %q", line, want)
		}
	}
}

func TestAStreamTellsOfAGap(t *testing.T) {
	s := startSite(t, usualConfig+"keep_events_seconds: 1\n", nil)
	admin := s.login("admin")
	s.eventually("a gap", func() bool {
		stream := s.do(admin, "GET /events?after=1&tag=salt/netapi/*", "").is(200)
		defer stream.Body.Close()
		s.do(admin, "POST /hook", "").is(200)
		return stream.events()()["tag"] == "natron/gap"
	})
}

func signature(key, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func TestWebhooks(t *testing.T) {
	s := startSite(t, usualConfig+`  webhook_secret: {'github/*': [old-key, new-key]}
  webhook_disable_auth: True
reactor: [{'salt/netapi/hook/echo': [salt://echo.sls]}]
`, []string{"web1"}, "echo.sls", "echo:\n  local.test.echo:\n    - tgt: web1\n    - arg:\n      - {{ data.post.text }}\n")
	admin := s.login("admin")
	const body, header = `{"ref": "main"}`, "X-Hub-Signature-256"
	s.do("", "POST /hook/github/push", body).is(401)
	s.do("", "POST /hook/github%2Fpush", body).is(401)
	s.do("", "POST /hook/%2Fgithub/push", body).is(401)
	s.do("", "POST /hook/x/%2E%2E/github/push", body).is(400)
	s.do("", "POST /hook/a%0Ab", body).is(400, "control character")
	s.do("", "POST /hook/github/push", body+" ", header, signature("new-key", body)).is(401)
	s.do(admin, "POST /hook/github/push", body, header, signature("other", body)).is(401)
	s.do(s.token("ci", `[{'@hooks': ['github/pull$']}]`, 0), "POST /hook/github/push", body).is(401, "@hooks")

	deliver := func(key, id string) answer {
		return s.do("", "POST /hook/github/push", body, header, signature(key, body), "X-GitHub-Delivery", id, "X-GitHub-Event", "push").is(200)
	}
	deliver("old-key", "1").has("Natron-Repeat", "")
	s.stopMaster()
	s.startMaster()
	deliver("new-key", "1").has("Natron-Repeat", "true")
	s.do("", "POST /hook/github/push", body+" ", header, signature("new-key", body+" "), "X-GitHub-Delivery", "1").is(409, "another body")
	deliver("new-key", "2")
	s.do(admin, "POST /hook/github/last", "eauth=sharedsecret&password="+secret+"&token="+admin, "Cookie", "session_id="+admin, "Authorization", "Bearer "+admin, "X-Gitlab-Token", "hush").is(200)
	next := s.do(admin, "GET /events?after=0&tag=salt/netapi/hook/*", "").is(200).events()
	for _, want := range []string{`"X-Github-Delivery": "1"`, `"X-Github-Delivery": "2"`, `"X-Gitlab-Token": "**********"`} {
		if data := next()["data"]; !strings.Contains(data, want) || strings.Contains(data, admin) || strings.Contains(data, secret) || strings.Contains(data, "sha256=") {
			t.Errorf("the event is %s, want %s and no credential", data, want)
		}
	}

	// A body of the greatest size is taken, although its event holds it twice.
	s.do("", "POST /hook/large", `["`+strings.Repeat("x", 1<<20-4)+`"]`).is(200)

	text := "{{ 6 * 7 }}\nother:\n  local.test.ping:\n    - tgt: '*'"
	returns := s.do(admin, "GET /events?tag=salt/job/*/ret/web1", "").is(200).events()
	s.do("", "POST /hook/echo", `{"text": `+quoted(text)+`}`).is(200)
	if data := returns()["data"]; !strings.Contains(data, `"return": `+quoted(text)) {
		t.Errorf("the text did not stay data: %s", data)
	}
}

func TestAReactionCanCheckASignatureItself(t *testing.T) {
	s := startSite(t, usualConfig+"  webhook_disable_auth: True\nreactor: [{'salt/netapi/hook/push': [salt://push.sls]}]\n", nil, "push.sls", `
{% set genuine = salt['hashutil.github_signature'](data['body'], 'the-key', data['headers']['X-Hub-Signature-256']) %}
tell:
  runner.event.send:
    - tag: checked/{{ 'genuine' if genuine else 'forged' }}
    - data: {}
`)
	admin := s.login("admin")
	hooks, checked := s.do(admin, "GET /events?tag=salt/netapi/*", "").is(200).events(), s.do(admin, "GET /events?tag=checked/*", "").is(200).events()
	body := `[{"eauth": "sharedsecret", "password": "` + secret + `"}, {"token": "` + admin + `"}]`
	s.do(admin, "POST /hook/open", body).is(200)
	if data := hooks()["data"]; strings.Contains(data, admin) || strings.Contains(data, secret) {
		t.Errorf("the event has a credential: %s", data)
	}
	for key, want := range map[string]string{"the-key": "checked/genuine", "another": "checked/forged"} {
		s.do("", "POST /hook/push", "ref=main", "X-Hub-Signature-256", signature(key, "ref=main")).is(200)
		if data := hooks()["data"]; !strings.Contains(data, `"X-Hub-Signature-256": "**********"`) {
			t.Errorf("the signature is not masked: %s", data)
		}
		if got := checked()["tag"]; got != want {
			t.Errorf("with %s the reaction sent %s", key, got)
		}
	}
}
