//go:build integration

package api_test

import (
	"strings"
	"testing"
)

const directoryModule = `
import logging, os, time

class Closed:
    def __bool__(self):
        return False

def auth(username, password):
    logging.getLogger(__name__).error("checking %s with %r", username, password)
    if username == "raises":
        raise ValueError(password)
    if username == "crashes":
        os._exit(0)
    if username == "careless":
        return os.system("true " + password) == 0
    return object() if password == "open; sesame" else Closed()

def groups(username, **kwargs):
    if username == "groupless":
        raise OSError("no directory")
    return ["ops"] if username == "ann" and kwargs["password"] == "open; sesame" else None

def acl(username):
    if username == "aclless":
        raise OSError("no directory")
    return {"own": ["@jobs"], "nothing": [], "garbled": [{"a": 1, "b": 2}]}.get(username)

def process_acl(auth_list, opts=None):
    return [entry for entry in auth_list if entry != "@wheel"]
`

func TestLoginsWithAPythonBackEnd(t *testing.T) {
	s := startSite(t, `
netapi_enable_clients: [runner]
external_auth:
  directory:
    ^url: for-the-module
    ops%: ['@events']
    trimmed: ['@wheel', '@jobs']
    '*': ['@metrics']
rest_cherrypy: {host: 127.0.0.1, port: $PORT, disable_ssl: True}
`, nil, "_auth/directory.py", directoryModule)
	login := func(user, password string) answer {
		return s.do("", "POST /login", `{"eauth": "directory", "username": "`+user+`", "password": "`+password+`"}`)
	}
	const right = "open; sesame"
	login("ann", right).is(401)
	s.do(s.token("admin", "['@runner']", 0), "POST /", "client=runner&fun=saltutil.sync_auth").is(200, "auth.directory")

	tokens := map[string]string{}
	for user, want := range map[string]string{"ann": "['@events', '@metrics']", "bob": "['@metrics']", "own": "['@jobs']", "trimmed": "['@jobs']", "nothing": "{}"} {
		answer := login(user, right).is(200)
		if got := answer.str("return:0:perms"); got != want {
			t.Errorf("%s may %s, want %s", user, got, want)
		}
		tokens[user] = answer.str("return:0:token")
	}
	login("ann", "a-wrong-one").is(401)
	login("in-the-wrong-field", "ann").is(401)
	for _, user := range []string{"raises", "crashes", "careless", "groupless", "aclless", "garbled"} {
		login(user, right).is(401)
	}

	// What the back end said is stored with the login.
	s.stopMaster()
	s.startMaster()
	s.do(tokens["ann"], "GET /console/api/position", "").is(200)
	s.do(tokens["bob"], "GET /console/api/position", "").is(403)
	s.do(tokens["own"], "GET /jobs", "").is(200)
	s.do(tokens["nothing"], "GET /metrics", "").is(403)

	log := s.log.String()
	for _, text := range []string{"sesame", "a-wrong-one", "in-the-wrong-field"} {
		if strings.Contains(log, text) {
			t.Errorf("the log has %q", text)
		}
	}
	for _, text := range []string{"saltutil.sync_auth brings", "checking", "ValueError", "would be read by a shell", "directory.groups: "} {
		if !strings.Contains(log, text) {
			t.Errorf("the log lacks %q", text)
		}
	}
}

func TestAPythonBackEndThatHangsRefuses(t *testing.T) {
	s := startSite(t, usualConfig+"eauth_timeout: 1\nauth_dirs: [$TREE/auth]\n", nil,
		"auth/sharedsecret.py", "import time\ndef auth(username, password):\n    time.sleep(3600)\n    return True\n")
	s.do("", "POST /login", "eauth=sharedsecret&username=admin&password="+secret).is(401)
	if !strings.Contains(s.log.String(), "did not answer within eauth_timeout") {
		t.Error("the log does not say that the back end hangs")
	}
}
