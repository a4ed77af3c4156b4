package api_test

import "testing"

func TestPausesAndTheirMetrics(t *testing.T) {
	s := startSite(t, usualConfig+"reactor: [{name: a/b, tag: salt/netapi/hook/go, key: data.post.k, react: [salt://react.sls]}]\n", nil,
		"react.sls", "go: runner.test.arg\n")
	admin, ops, rules := s.login("admin"), s.token("ops", "['@natron']", 0), s.token("rules", "['@reactor']", 0)
	const rule = "/rules/a%2Fb/"
	s.do(rules, "POST /pause", "").is(403)
	s.do(ops, "POST /pause", `{"reason": "drill"}`).is(200, `"changed": true`)
	s.do(ops, "POST /pause", "").is(200, `"changed": false`)
	s.do(admin, "POST /hook/go", `{"k": 1}`).is(200)
	s.do(admin, "POST /hook/go", `{"k": 2}`).is(200)
	s.do(rules, "POST "+rule+"pause", `{"key": 1, "for": "1h"}`).is(200, "Held reactions: 1.")
	s.do(rules, "POST "+rule+"mute", `{"kye": 2}`).is(400, "kye")
	s.do(rules, "POST /rules/b/mute", "").is(400, "there is no rule")
	s.do(rules, "GET /rules/b/queue", "").is(400, "there is no rule")
	s.do(rules, "GET "+rule+"queue?key=2", "").is(200, `"key": "2"`)
	s.do(ops, "GET /pauses", "").is(200, `"user": "token:ops", "reason": "drill"`, `"user": "token:rules"`)
	s.do(admin, "GET /metrics", "").is(200, "\nnatron_paused 1\n", `natron_held{kind="reactions"} 2`,
		`natron_pause_end_time_seconds{rule="",key="",state="paused",user="token:ops",reason="drill"} 0`)
	s.do(rules, "POST "+rule+"drop?key=2", "").is(200, `"dropped": 1`)
	s.do(ops, "POST /resume?drop=true", "").is(200, `"dropped": 0`)
	s.do(rules, "POST "+rule+"resume", `{"drop": true}`).is(200, `"dropped": 1`)
	s.do(ops, "GET /pauses", "").is(200, `{"return": []}`)
}
