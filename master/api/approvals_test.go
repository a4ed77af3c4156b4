package api_test

import (
	"strings"
	"testing"
)

const approversConfig = `
netapi_enable_clients: [runner, runner_async]
sharedsecret: ` + secret + `
external_auth:
  sharedsecret:
    ^groups: {ops: [ann, bob]}
    '*': ['@runner', '@hooks']
rest_cherrypy: {host: 127.0.0.1, port: $PORT, disable_ssl: True, public_url: 'https://salt.example.com/'}
reactor:
  - salt/netapi/hook/release: [salt://release.sls]
  - salt/netapi/hook/approve: [salt://approve.sls]
`

// waitingRun returns the path of the one run that waits for approval.
func (s *site) waitingRun(token string) string {
	s.Helper()
	var jid any
	s.eventually("a waiting run", func() bool {
		jid = s.do(token, "GET /runs?status=waiting", "").at("return:0:jid")
		return jid != nil
	})
	return "/runs/" + s.do(token, "GET /runs?status=waiting", "").str("return:0:jid")
}

func TestWhoMayAnswerAnApproval(t *testing.T) {
	s := startSite(t, approversConfig, nil,
		"team.sls", "gate:\n  natron.approval: [{name: 'Ship {{ run.url }}'}, {approvers: [ops%, 'c*', 'token:gate']}, {not_requester: True}]\n",
		"anybody.sls", "gate:\n  natron.approval: [{approvers: ['*']}]\n",
		"proxy.sls", "answer:\n  salt.runner: [{name: orch.approve}, {jid: '{{ pillar.jid }}'}]\n",
		"release.sls", "release:\n  runner.state.orch: [{mods: team}]\n",
		"approve.sls", "approve:\n  runner.orch.approve: [{jid: '{{ data.post.jid }}'}]\n")
	ann, bob, dan := s.login("ann"), s.login("bob"), s.login("dan")
	ci, gate := s.token("ci", "['@orch']", 0), s.token("gate", "['@orch']", 0)

	s.do(ann, "POST /", "client=runner_async&fun=state.orch&mods=team").is(200)
	run := s.waitingRun(ann)
	s.do(ann, "GET "+run, "").is(200, `"question": "Ship https://salt.example.com/console/#`+run+`"`, `"not_requester": true`)
	s.do(ann, "POST "+run+"/approve", "").is(409, "ann may not approve", "they asked for the run")
	s.do(dan, "POST "+run+"/approve", "").is(409, "its approvers are ops%, c*, token:gate")
	s.do(dan, "POST "+run+"/deny", "").is(409, "dan may not deny")
	s.do(ci, "POST "+run+"/approve", "").is(409, "not a person")
	s.do(bob, "POST "+run+"/approve", "comment="+strings.Repeat("x", 5000)).is(409, "the limit is 4096")
	s.do(bob, "POST "+run+"/approve", `{"comment": "ticket 7"}`).is(200)
	s.do(ann, "GET "+run, "").is(200, "It was approved by bob: ticket 7", `"comment": "ticket 7"`)

	// Whoever sends the event that begins a run has asked for it.
	s.do(bob, "POST /hook/release", "").is(200)
	run = s.waitingRun(ann)
	s.do(bob, "POST "+run+"/approve", "").is(409, "they asked for the run")
	s.do(gate, "POST "+run+"/approve", "").is(200)

	// Neither a reaction, a token nor a step is a person.
	s.do(ann, "POST /", "client=runner_async&fun=state.orch&mods=anybody").is(200)
	run = s.waitingRun(ann)
	jid := strings.TrimPrefix(run, "/runs/")
	s.do(ci, "POST "+run+"/approve", "").is(409, "not a person")
	s.do(bob, "POST /", `{"client": "runner", "fun": "state.orch", "mods": "proxy", "pillar": {"jid": "`+jid+`"}}`).is(200, "comes from a job or a step")
	s.do(bob, "POST /hook/approve", "jid="+jid).is(200)
	if data := s.do(ann, "GET /events?after=0&tag=salt/run/*/ret&where=data.user=='Reactor'%26%26!data.success", "").is(200).events()()["data"]; !strings.Contains(data, "Reactor may not approve") {
		t.Errorf("the reaction's answer ended as %s", data)
	}
	s.do(dan, "POST "+run+"/deny?comment=no", "").is(200)

	s.do(ann, "GET /runs?user=Reactor&sls=te*&since=1h", "").is(200, `"mods": ["team"]`)
	s.do(ann, "GET /runs?user=dan", "").is(200, `{"return": []}`)
	s.do(ann, "GET /runs?since=soon", "").is(400, "since is")
}

func TestAWebhookNamesItsSender(t *testing.T) {
	s := startSite(t, usualConfig+"  webhook_disable_auth: True\n", nil)
	admin := s.login("admin")
	s.do("", "POST /hook/open", "user=admin").is(200)
	data := s.do(admin, "GET /events?after=0&user=webhook:*", "").is(200).events()()["data"]
	if !strings.Contains(data, `"user": "webhook:anonymous"`) || !strings.Contains(data, "salt/netapi/hook/open") {
		t.Errorf("the event is %s", data)
	}
}
