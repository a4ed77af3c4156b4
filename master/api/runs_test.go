package api_test

import (
	"regexp"
	"strings"
	"testing"
)

func TestRunsReactionsAndTheirMetrics(t *testing.T) {
	s := startSite(t, usualConfig+"reactor: [{'salt/netapi/hook/go': [salt://react.sls]}]\n", []string{"web1"},
		"release.sls", "gate:\n  natron.approval: []\nping:\n  salt.function:\n    - name: test.ping\n    - tgt: web1\n    - require: [gate]\n",
		"react.sls", "# fails for now\n{{ 1 // 0 }}\n")
	admin, steerer := s.login("admin"), s.token("steerer", "['@orch']", 0)
	jid := s.do(admin, "POST /", "client=runner_async&fun=state.orch&mods=release").is(200).str("return:0:jid")
	run := "/runs/" + jid
	until := func(path, want string) {
		t.Helper()
		s.eventually(path+" is "+want, func() bool { return s.do(admin, "GET "+run, "").str("return:"+path) == want })
	}
	until("steps:0:waits_for", "approval")
	s.do(admin, "GET /runs?status=waiting", "").is(200, jid, `"user": "admin"`)
	s.do(admin, "GET /runs?status=failed", "").is(200, `{"return": []}`)
	s.do(admin, "GET /metrics", "").is(200, `natron_runs{status="waiting"} 1`)
	s.do(steerer, "POST "+run+"/retry", "").is(409)
	s.do(steerer, "POST "+run+"/approve", `{"step": "other"}`).is(409)
	s.do(steerer, "POST "+run+"/pause", "").is(200)
	s.do(steerer, "POST "+run+"/resume", "").is(200)
	for _, end := range [][2]string{{"deny", "failed"}, {"cancel", "cancelled"}} {
		s.do(steerer, "POST "+run+"/"+end[0], "").is(200)
		until("status", end[1])
		s.do(steerer, "POST "+run+"/retry", "").is(202)
		until("steps:0:waits_for", "approval")
	}
	s.do(steerer, "POST "+run+"/approve?step=gate", "").is(200)
	until("status", "succeeded")
	s.do(admin, "GET "+run, "").is(200, "token:steerer", `"needs": [{"kind": "require", "on": 0}]`)
	s.do(admin, "GET /runs/1", "").is(404)
	s.do(steerer, "POST /runs/1/cancel", "").is(404)
	s.do(admin, "GET /runs?limit=0", "").is(400)
	s.do(admin, "GET /runs?status=late", "").is(400)

	s.do(admin, "POST /hook/go", "").is(200)
	s.eventually("a failed reaction", func() bool { return s.do(admin, "GET /reactions/failed", "").at("return:0") != nil })
	retry := "POST /reactions/" + s.do(admin, "GET /reactions/failed", "").is(200, "react.sls", `"line": 2`).str("return:0:reaction") + "/retry"
	metrics := s.do(admin, "GET /metrics", "").is(200, "\nnatron_leader 1\n", "\nnatron_minions_connected 1\n", `natron_minion_keys{state="accepted"} 1`,
		`natron_rule_failures_total{rule="salt/netapi/hook/go"} 1`, `natron_rule_lag_seconds{rule="salt/netapi/hook/go"} 0`,
		`natron_runs_ended_total{status="cancelled"} 1`).text
	for _, name := range []string{"natron_events_total", "natron_store_bytes", "natron_commit_duration_seconds_count", `natron_commit_duration_seconds_bucket{le="+Inf"}`} {
		if !regexp.MustCompile(`\n` + regexp.QuoteMeta(name) + ` [1-9]`).MatchString(metrics) {
			t.Errorf("%s is not above 0 in:\n%s", name, metrics)
		}
	}
	wellFormed := regexp.MustCompile(`^(# HELP \w+ .+|# TYPE \w+ (counter|gauge|histogram)|\w+(\{\w+="[^"]*"(,\w+="[^"]*")*\})? [\d.]+)\n$`)
	for line := range strings.Lines(metrics) {
		if !wellFormed.MatchString(line) {
			t.Errorf("the line %q is malformed", line)
		}
	}
	s.write("react.sls", "fixed:\n  runner.test.arg: []\n")
	s.do(s.token("fixer", "['@reactor']", 0), retry, "").is(202)
	if data := s.do(admin, "GET /events?after=0&tag=natron/reaction/*/retry", "").is(200).events()()["data"]; !strings.Contains(data, `"user": "token:fixer"`) {
		t.Errorf("the retry does not say who asked: %s", data)
	}
	s.do(admin, "POST /reactions/1/retry", "").is(409)
	s.do("", "GET /readyz", "").is(200)
	s.do("", "GET /openapi.yaml", "").is(200, "openapi: 3")
}
