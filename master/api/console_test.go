package api_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

// consoleOperations returns what the console's OpenAPI file describes, by pattern. Its references are read as if it
// were part of the main file.
func consoleOperations() map[string]*value.Dict {
	text := strings.ReplaceAll(string(must(os.ReadFile("console_openapi.yaml"))), "openapi.yaml#/", "#/")
	all, paths := map[string]*value.Dict{}, must(yaml.Parse("console_openapi.yaml", text)).(*value.Dict).Dict("paths")
	for path := range paths.All() {
		for method := range paths.Dict(path).All() {
			pattern := strings.ToUpper(value.Str(method)) + " " + strings.Replace(value.Str(path), "{path}", "{path...}", 1)
			all[pattern] = paths.Dict(path).Dict(method)
		}
	}
	return all
}

func TestConsoleRoutesKeepToTheirPermissionsAndTheirOpenAPIFile(t *testing.T) {
	s := startSite(t, usualConfig+"\nreactor: [{hello: [salt://hello.sls]}]\n", []string{"web1"},
		"hello.sls", "ping: {local.test.ping: [{tgt: web1}]}", "ping.sls", "test.ping: {salt.function: [{tgt: web1}, {timeout: 60}]}")
	run := must(s.bus.Run(t.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("state.orchestrate", fn.Call("ping"))}))[0].JID
	job := must(bus.Call(t.Context(), s.bus.Client, wire.ShowStep, wire.StepQuery{JID: run})).MinionJob
	seq := must(bus.Call(t.Context(), s.bus.Client, wire.Follow, wire.Cursor{})).Events[0].Seq
	subjects := strings.NewReplacer("jobs/{jid}/returns", "jobs/"+job+"/returns", "jobs/{jid}/return", "jobs/"+run+"/return",
		"jobs/{jid}", "jobs/"+job, "{jid}", run, "{subject}", run, "{seq}", strconv.FormatUint(seq, 10),
		"{position}", "0", "{id}", "web1")
	tokens := map[string]string{"minions": s.token("minions", "['.*']", 0), "web": s.token("web", "[{'web*': ['.*']}]", 0)}
	for _, scope := range strings.Fields("events jobs reactor manage cache key orch") {
		tokens[scope] = s.token(scope, "['@"+scope+"']", 0)
	}
	described := consoleOperations()
	routes := slices.DeleteFunc(api.Patterns(), func(pattern string) bool { return !strings.Contains(pattern, " /console") })
	if len(described) != len(routes) || described["GET /console/{path...}"] == nil {
		t.Errorf("%d operations are described, and there are %d routes", len(described), len(routes))
	}
	// By the first word of the path that tells: who gets through, and with what.
	cases := []struct {
		word, roles, body string
		status            int
	}{
		{"/pause", everyone, "", 200}, {"/session", everyone, "", 200},
		{"/runs/", "jobs", "", 200}, {"/jobs", "jobs", "", 200},
		{"/position", "events", "", 200}, {"/events/", "events", "", 200}, {"/causes/", "events", "", 200},
		{"/rules/decisions", "reactor", "", 400}, {"/rules/failures/", "reactor", "", 404},
		{"/rules", "reactor", "", 200}, {"/trials", "reactor", `{"tag": "hello"}`, 200},
		{"/grains/refresh", "minions web", "{}", 200},
		{"/grains", "minions cache", "", 200}, {"/minions", "manage", "", 200}, {"/keys/", "key", `{"pub": "another"}`, 409},
	}
	for _, pattern := range slices.DeleteFunc(routes, func(pattern string) bool { return !strings.Contains(pattern, "/api/") }) {
		c := cases[0]
		for _, c = range cases {
			if strings.Contains(pattern, c.word) {
				break
			}
		}
		for role, token := range tokens {
			want := 403
			if c.roles == everyone || slices.Contains(strings.Fields(c.roles), role) {
				want = c.status
			}
			a := s.do(token, subjects.Replace(pattern), c.body).is(want)
			schema := resolved(described[pattern].Dict("responses").Dict(strconv.Itoa(want))).Dict("content").Dict("application/json").Dict("schema")
			if schema == nil {
				t.Errorf("%s: the status %d is not described", pattern, want)
			} else if err := conforms(must(value.ParseJSON([]byte(a.text))), schema, ""); err != nil {
				t.Errorf("%s: %v", pattern, err)
			}
		}
	}
}
