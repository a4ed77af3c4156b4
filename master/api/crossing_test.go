package api_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

const (
	everyone = "everyone"
	anyValid = "any valid token"
	// byClient stands for whoever may use the request's client type.
	byClient = "by client"
)

// admitted says who gets through each route, beside an administrator. A route that is not here must at least
// refuse those who have no valid token or no permission.
var admitted = map[string]string{
	"GET /{$}": everyone, "GET /login": everyone, "POST /login": everyone, "POST /token": everyone,
	"GET /healthz": everyone, "GET /readyz": everyone, "GET /openapi.yaml": everyone,
	"GET /console/{path...}": everyone,
	"GET /login/methods":     everyone, "GET /login/oidc": everyone, "GET /login/oidc/callback": everyone, "POST /login/oidc/token": everyone,
	"POST /cli/{method}": anyValid, // each method has a permission of its own, which remote_test.go crosses
	"POST /logout":       anyValid, "GET /console/api/session": anyValid, "GET /console/api/pause": anyValid,
	"POST /{$}": byClient, "POST /run": byClient,
	"GET /minions": "operator", "GET /minions/{id}": "operator", "POST /minions": "operator",
	"GET /jobs": "runner jobs", "GET /jobs/{jid}": "runner jobs", "GET /runs": "runner jobs", "GET /runs/{jid}": "runner jobs",
	"GET /keys": "wheel", "GET /keys/{id}": "wheel", "POST /keys": "wheel",
	"GET /events": "runner events", "GET /metrics": "runner jobs metrics", "GET /connections": "runner jobs metrics",
	"POST /hook": "operator intern runner hooks", "POST /hook/{path...}": "operator intern runner hooks",
	"POST /runs/{jid}/approve": "runner orch", "POST /runs/{jid}/deny": "runner orch", "POST /runs/{jid}/pause": "runner orch",
	"POST /runs/{jid}/resume": "runner orch", "POST /runs/{jid}/cancel": "runner orch", "POST /runs/{jid}/retry": "runner orch",
	"GET /pauses": "runner natron", "POST /pause": "runner natron", "POST /resume": "runner natron",
	"POST /rules/{name}/pause": "runner reactor", "POST /rules/{name}/mute": "runner reactor", "POST /rules/{name}/resume": "runner reactor",
	"GET /rules/{name}/queue": "runner reactor", "POST /rules/{name}/drop": "runner reactor",
	"GET /reactions/failed": "runner reactor", "POST /reactions/{id}/retry": "runner reactor",
	"GET /console/api/position": "runner events", "GET /console/api/events/{seq}": "runner events", "GET /console/api/causes/{subject}": "runner events",
	"GET /console/api/runs/{jid}": "runner jobs", "GET /console/api/runs/{jid}/steps/{position}": "runner jobs",
	"GET /console/api/runs/{jid}/steps/{position}/items": "runner jobs",
	"GET /console/api/jobs/{jid}/outcomes":               "runner jobs", "GET /console/api/jobs/{jid}/returns/{id}": "runner jobs",
	"GET /console/api/jobs": "runner jobs", "GET /console/api/jobs/{jid}": "runner jobs", "GET /console/api/jobs/{jid}/return": "runner jobs",
	"GET /console/api/minions/{id}": "runner", "POST /console/api/minions/{id}/grains/refresh": "operator",
	"POST /reactions/dismiss": "runner reactor", "GET /console/api/rules/problems": "runner reactor", "GET /console/api/rules/decisions": "runner reactor",
	"GET /console/api/rules/failures": "runner reactor", "GET /console/api/rules/failures/{reaction}/retry": "runner reactor",
	"GET /console/api/rules": "runner reactor", "POST /console/api/trials": "runner reactor",
	"GET /console/api/minions": "runner", "GET /console/api/minions/{id}/grains": "operator runner",
	"POST /console/api/keys/{id}/accept": "wheel", "POST /console/api/keys/{id}/reject": "wheel",
}

// crosser is one kind of caller. Its role is empty if it has no valid credentials.
type crosser struct {
	name, role string
	headers    []string
	// inBody is JSON members that go into each command.
	inBody string
}

func crossers(s *site) []crosser {
	header := func(name, role, token string) crosser {
		return crosser{name: name, role: role, headers: []string{"X-Auth-Token", token}}
	}
	password := func(user, password string) string {
		return fmt.Sprintf(`"eauth": "sharedsecret", "username": %q, "password": %q,`, user, password)
	}
	const all = "['.*', '@runner', '@wheel', '@hooks']"
	revoked, left := s.token("revoked", all, 0), s.login("admin")
	if err := api.Revoke(s.Context(), s.bus, wire.Revocation{Token: "revoked"}); err != nil {
		s.Fatal(err)
	}
	s.do(left, "POST /logout", "").is(200)
	list := []crosser{
		{name: "anonymous"}, header("forged", "", strings.Repeat("ab", 20)), header("revoked", "", revoked), header("logged out", "", left),
		header("expired", "", s.token("expired", all, time.Microsecond)),
		{name: "cookie from another site", headers: []string{"Cookie", "session_id=" + s.login("admin"), "Sec-Fetch-Site", "same-site"}},
		{name: "wrong password", inBody: password("operator", "wrong")},
		{name: "revoked token in the body", inBody: `"token": "` + revoked + `",`},
		{name: "password", role: "admin", inBody: password("admin", secret)},
		{name: "limited password", role: "intern", inBody: password("intern", secret)},
		{name: "token in the body", role: "wheel", inBody: `"token": "` + s.token("body", "['@wheel']", 0) + `",`},
		{name: "bearer", role: "admin", headers: []string{"Authorization", "Bearer " + s.token("bearer", all, time.Hour)}},
		{name: "cookie", role: "admin", headers: []string{"Cookie", "session_id=" + s.login("admin"), "Sec-Fetch-Site", "same-origin"}},
	}
	for _, user := range []string{"admin", "operator", "intern", "nobody"} {
		list = append(list, header(user, user, s.login(user)))
	}
	for _, scope := range strings.Fields("runner wheel jobs events hooks metrics orch reactor natron") {
		list = append(list, header(scope, scope, s.token(scope, "['@"+scope+"']", 0)))
	}
	return list
}

// commandFor returns the members of a command of a client type, and the role that may run it.
func commandFor(client string) (members, role string) {
	switch kind, _, _ := strings.Cut(client, "_"); kind {
	case "runner":
		return `"fun": "test.arg", "tgt": "db1"`, kind
	case "wheel":
		return `"fun": "key.list_all", "tgt": "db1"`, kind
	}
	return `"fun": "test.ping", "tgt": "db1"`, "operator"
}

// expects reports whether a caller gets through, and whether the table says.
func (c crosser) expects(pattern, clientRole string) (through, known bool) {
	who, listed := admitted[pattern]
	switch {
	case who == everyone:
		return true, true
	case c.role == "", c.inBody != "" && pattern != "POST /run" && pattern != "POST /keys":
		return false, true
	case c.role == "admin", who == anyValid:
		return true, true
	case who == byClient:
		return c.role == clientRole, true
	}
	return slices.Contains(strings.Fields(who), c.role), listed || c.role == "nobody"
}

func TestEveryRouteWithEveryClientAndCaller(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1", "db1"})
	callers, wildcard := crossers(s), regexp.MustCompile(`\{\w+\.*\}`)
	patterns := append(slices.DeleteFunc(api.Patterns(), func(p string) bool { return p == "POST /logout" }), "POST /logout")
	for _, pattern := range patterns {
		request, clients := wildcard.ReplaceAllString(strings.TrimSuffix(pattern, "{$}"), "db1"), api.ClientNames()
		if strings.HasPrefix(pattern, "GET") || admitted[pattern] == everyone || pattern == "POST /logout" {
			clients = clients[:1] // these read no command
		}
		for _, client := range clients {
			members, clientRole := commandFor(client)
			for _, c := range callers {
				body := fmt.Sprintf(`{%s "client": %q, %s}`, c.inBody, client, members)
				if admitted[pattern] == everyone {
					if c.name == "cookie from another site" {
						continue // it may not even log in
					}
					body = "eauth=sharedsecret&username=nobody&password=" + secret
				} else if strings.HasPrefix(pattern, "POST /console/api/keys/") {
					body = `{"pub": "none"}`
				}
				a := s.do("", request, body, c.headers...)
				_ = a.Body.Close()
				refused := a.StatusCode == 401 || a.StatusCode == 403 || a.StatusCode == 429
				if want, known := c.expects(pattern, clientRole); known && want == refused || a.StatusCode >= 500 {
					t.Errorf("%s with %s by %s: got %d %.200s, want through: %v", pattern, client, c.name, a.StatusCode, a.text, want)
				}
			}
		}
	}
	jobs, users := s.do(s.token("audit", "['@jobs']", 0), "GET /jobs", "").is(200).at("return:0").(*value.Dict), map[string]bool{}
	for jid := range jobs.All() {
		users[jobs.Dict(jid).Str("User")] = true
	}
	for user, want := range map[string]bool{
		"admin": true, "operator": true, "token:runner": true, "token:body": true,
		"intern": false, "nobody": false, "token:revoked": false, "token:expired": false, "token:jobs": false, "token:hooks": false, "": false,
	} {
		if users[user] != want {
			t.Errorf("a job of %q is stored: %v", user, users[user])
		}
	}
}
