package api_test

import (
	"archive/tar"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestClientTypesAnswerInSaltsShapes(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1", "web2"})
	admin := s.login("admin")
	run := func(body string) answer { t.Helper(); return s.do(admin, "POST /", body) }

	run("client=local&tgt=web1&fun=test.arg&arg=1&arg=k%3D2&kwarg="+url.QueryEscape("{m: [3]}")).is(200, `"args": [1]`, `"k": 2`, `"m": [3]`)
	run(`{"client": "local", "tgt": "web1", "fun": "test.arg", "arg": ["1", {"__kwarg__": true, "k": "2"}]}`).is(200, `"args": ["1"]`, `"k": "2"`)
	s.do(admin, "POST /", "- {client: local, tgt: [web1], tgt_type: list, fun: test.ping}", "Content-Type", "application/x-yaml",
		"Accept", "*/*;q=0.5, application/x-yaml").is(200, "return:\n- web1: true\n").has("Natron-Retcode", "0")
	run("client=local_batch&tgt=*&fun=test.ping&batch=1").is(200, `[{"web1": true}, {"web2": true}]`)
	if got := run("client=local_subset&tgt=*&fun=test.ping&subset=1").at("return:0").(*value.Dict); got.Len() != 1 {
		t.Errorf("a subset of 1 is %s", value.Repr(got))
	}
	jid := s.do(admin, "POST /minions/", "tgt=web1&fun=test.echo&arg=hi&user=root").is(202, `"href": "/jobs/2`).str("return:0:jid")
	s.eventually("the return", func() bool { return s.do(admin, "GET /jobs/"+jid, "").str("return:0:web1") == "hi" })
	s.do(admin, "GET /jobs/"+jid, "").is(200, `"User": "admin"`)
	s.do(admin, "GET /jobs/1", "").is(200, `"Error": "`, `"return": [{}]`)
	s.do(admin, "GET /minions/web2", "").is(200, `"id": "web2"`)

	run("client=runner&fun=jobs.lookup_jid&jid="+jid).is(200, `{"return": [{"web1": "hi"}]}`)
	run(`{"client": "runner", "fun": "jobs.lookup_jid", "args": ["`+jid+`"], "full_return": true}`).is(200, `"tag": "salt/run/`, `"success": true`, `"hi"`)
	run("client=runner_async&fun=test.arg").is(200, `"tag": "salt/run/`, `"jid": "`)
	run("client=runner&fun=test.sleep&arg=600&timeout=0.05").is(504, "/jobs/2")
	run("client=wheel&fun=key.list_all").is(200, `"fun": "wheel.key.list_all"`, `"minions": ["web1", "web2"]`, `"user": "admin"`)
	run("client=wheel_async&fun=key.list_all").is(200, `"tag": "salt/wheel/`)

	s.do(admin, "GET /keys/web1", "").is(200, `{"return": {"minions": {"web1": "`)
	packed := tar.NewReader(strings.NewReader(s.do(admin, "POST /keys", "mid=gone").is(200).text))
	for _, want := range [][2]string{{"minion.pub", "U"}, {"minion.key", "SU"}} {
		if name, text := must(packed.Next()).Name, string(must(io.ReadAll(packed))); name != want[0] || !strings.HasPrefix(text, want[1]) {
			t.Errorf("the archive has %s with %.2s, want %v", name, text, want)
		}
	}
	s.do(admin, "POST /keys", "mid=gone").is(409)

	// Every failure shows.
	for _, client := range []string{"local", "local_batch"} {
		run("client="+client+"&tgt=gone,ghost&tgt_type=list&fun=test.ping&timeout=0.05").is(200, `"gone": false`, `"ghost": false`).has("Natron-Retcode", "1")
		run("client="+client+"&tgt=web1&fun=no.such&full_return=True").is(200, `"retcode": `, `"verdict": "returned"`).has("Natron-Retcode", "1")
		run("client="+client+"&tgt=nothing&fun=test.ping").is(200, `[{}]`).has("Natron-Retcode", "2")
	}
	run("client=local&tgt=gone&fun=test.ping&timeout=0.05&full_return=True").is(200, `"verdict": "expired"`)
	run("client=runner&fun=no.such").is(200, "no.such").has("Natron-Retcode", "1")
}

func TestBadRequestsAreNamed(t *testing.T) {
	s := startSite(t, strings.Replace(usualConfig, ", wheel, wheel_async", "", 1)+"  max_request_body_size: 2000\n", nil)
	admin := s.login("admin")
	for body, want := range map[string]string{
		"":                                    "no command",
		"{":                                   "cannot be read",
		"[1]":                                 "want a map",
		"client=%zz":                          "hexadecimal",
		"client=locale":                       "did you mean",
		"client=ssh&tgt=a&fun=test.ping":      "lacks the client ssh",
		"client=wheel&fun=key.list_all":       "netapi_enable_clients",
		"client=local&fun=test.ping":          "tgt",
		"client=local&tgt=a":                  "fun",
		"client=local&tgt=a&fun=a.b&fun=c.d":  "compound",
		"client=local&tgt=a&fun=a.b&jid=1":    "lacks the argument",
		"client=local&tgt=a&fun=a.b&kwarg=no": "kwarg",
		"client=local&tgt=(&tgt_type=pcre&fun=a.b":          "",
		"client=local_subset&tgt=a&fun=a.b&subset=0":        "subset",
		strings.Repeat("[", 100) + strings.Repeat("]", 100): "nested",
	} {
		s.do(admin, "POST /", body).is(400, want)
	}
	s.do(admin, "GET /keys", "").is(400, "netapi_enable_clients")
	s.do(admin, "POST /", "<a/>", "Content-Type", "text/xml").is(406)
	s.do(admin, "POST /hook", "a="+strings.Repeat("x", 1998)).is(200)
	s.do(admin, "POST /hook", "a="+strings.Repeat("x", 1999)).is(413, "2000")
	growing := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'f'; c++ {
		growing += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "x]\n"
	}
	if a := s.do(admin, "POST /hook", growing, "Content-Type", "text/yaml"); a.StatusCode != 413 && a.StatusCode != 400 {
		t.Errorf("aliases that multiply got %d", a.StatusCode)
	}
}

func TestTargetsAndArgumentsAreHeldToThePermissions(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1", "db1"})
	admin, intern := s.login("admin"), s.login("intern")
	for _, target := range []string{"tgt=*", "tgt=web1,db1&tgt_type=list", "tgt=.*&tgt_type=pcre", "tgt=web*+or+db1&tgt_type=compound", "tgt=id:*&tgt_type=grain"} {
		for _, client := range []string{"local", "local_async", "local_batch", "local_subset&subset=1"} {
			s.do(intern, "POST /", "fun=test.ping&client="+client+"&"+target).is(401, "every minion")
		}
	}
	s.do(intern, "POST /", "client=local&fun=test.ping&tgt=not+db1&tgt_type=compound").is(200, `{"web1": true}`)

	// Patterns would let a caller spell out pillar that it may not read.
	for target, status := range map[string]int{
		"tgt=key:a*&tgt_type=pillar": 401, "tgt=key:a&tgt_type=pillar_pcre": 401, "tgt=web1+and+I@key:[a-m]&tgt_type=compound": 401,
		"tgt=web1+and+(+J@key:a+)&tgt_type=compound": 401, "tgt=key:a&tgt_type=pillar": 200, "tgt=I@key:a+and+web*&tgt_type=compound": 200,
	} {
		s.do(intern, "POST /", "client=local&fun=test.ping&"+target).is(status)
		s.do(admin, "POST /", "client=local&fun=test.ping&"+target).is(200)
	}

	// What a permission selects follows the grains, and a list runs whole or not at all.
	staging := s.token("staging", `[{'G@stage:test': [{test.echo: {args: ['hello$']}}]}]`, 0)
	echo := func(minion, text string) string {
		return `{"client": "local", "fun": "test.echo", "tgt": "` + minion + `", "arg": [` + quoted(text) + `]}`
	}
	s.do(staging, "POST /", echo("db1", "hello")).is(401)
	s.do(admin, "POST /", "client=local&tgt=db1&fun=grains.setval&arg=stage&arg=test").is(200).has("Natron-Retcode", "0")
	s.do(staging, "POST /", "["+echo("db1", "hello")+", "+echo("web1", "hello")+"]").is(401)
	s.do(staging, "POST /", echo("db1", "hello there")).is(401)
	if jobs := s.do(admin, "GET /jobs", "").text; strings.Contains(jobs, "token:staging") || strings.Contains(jobs, "list_jobs") {
		t.Errorf("a refused or a reading request left a job: %s", jobs)
	}
	s.do(staging, "POST /", echo("db1", "hello")).is(200, `{"db1": "hello"}`)

	byPattern := s.token("pattern", `[{'E@d.1': [test.echo]}]`, 0)
	s.do(byPattern, "POST /", "client=local&tgt=db.&tgt_type=pcre&fun=test.echo&arg=hello").is(200, `{"db1": "hello"}`)
	s.do(byPattern, "POST /", "client=local&tgt=.*1&tgt_type=pcre&fun=test.echo&arg=hello").is(401)
}
