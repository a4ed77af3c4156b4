package api_test

import (
	"net/url"
	"testing"

	"github.com/natronhq/natron/internal/wire"
)

func TestACommandForWhatHasChangedIsRefused(t *testing.T) {
	s := startSite(t, usualConfig+"reactor: [{'salt/netapi/hook/go': [salt://react.sls]}]\n", nil, "react.sls", "{{ 1 // 0 }}\n",
		"release.sls", "gate: {natron.approval: []}\nlast: {natron.approval: [{always: True}]}\n")
	admin := s.login("admin")
	run := "/runs/" + s.do(admin, "POST /", "client=runner_async&fun=state.orch&mods=release").is(200).str("return:0:jid")
	shown := func(path string) string { return s.do(admin, "GET "+run, "").str("return:" + path) }
	until := func(path, want string) {
		t.Helper()
		s.eventually(path+" is "+want, func() bool { return shown(path) == want })
	}
	post := func(path, version string, status int, want ...string) {
		t.Helper()
		s.do(admin, "POST "+path+"?if_version="+url.QueryEscape(version), "").is(status, want...)
	}

	until("steps:0:waits_for", "approval")
	going, gate := shown("version"), shown("steps:0:version")
	post(run+"/pause", going, 200)
	post(run+"/pause", going, 409, wire.Outdated, "it is paused")
	paused := shown("version")
	post(run+"/resume", paused, 200)
	post(run+"/pause", shown("version"), 200)
	post(run+"/resume", paused, 409, wire.Outdated) // it is another pause
	post(run+"/resume", "", 200)

	going = shown("version")
	post(run+"/cancel", going, 200)
	post(run+"/cancel", going, 409, "it is being cancelled") // a second one would stop the step with always
	until("steps:1:waits_for", "approval")
	post(run+"/approve", gate, 409, wire.Outdated)
	post(run+"/approve", shown("steps:1:version"), 200)
	until("status", "cancelled")
	ended := shown("version")
	post(run+"/retry", ended, 202)
	until("steps:0:waits_for", "approval")
	post(run+"/deny", gate, 409, wire.Outdated)
	post(run+"/deny", shown("steps:0:version"), 200)
	until("steps:1:waits_for", "approval")
	post(run+"/deny", "", 200)
	until("status", "failed")
	post(run+"/retry", ended, 409, "it has been retried")

	viewer := s.token("viewer", "['@jobs']", 0)
	s.do(viewer, "GET /console/api/pause", "").is(200, `{"return": null}`)
	post("/pause", wire.NoPause, 200)
	post("/pause", wire.NoPause, 409, "admin has paused it")
	first := s.do(viewer, "GET /console/api/pause", "").is(200, `"user": "admin"`).str("return:version")
	post("/resume", first, 200)
	post("/resume", first, 409, "it has been resumed")
	post("/pause", "", 200)
	post("/resume", first, 409, wire.Outdated)
	post("/resume", "", 200)

	failure := func() string { return s.do(admin, "GET /reactions/failed", "").str("return:0:reaction") }
	s.do(admin, "POST /hook/go", "").is(200)
	s.eventually("a failed reaction", func() bool { return s.do(admin, "GET /reactions/failed", "").at("return:0") != nil })
	retry := "POST /reactions/" + failure() + "/retry"
	s.do(admin, retry+"?exact=perhaps", "").is(400)
	s.do(admin, retry+"?exact=true", "").is(202)
	s.do(admin, retry+"?exact=true", "").is(409, "admin has retried it")
}
