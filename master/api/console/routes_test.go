package console_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/master/api/console"
)

// ask makes a request below the console's address, which is a POST if it has a body.
func (s *site) ask(token, path string, body *value.Dict) (*http.Response, string) {
	s.Helper()
	method, text := http.MethodGet, ""
	if body != nil {
		method, text = http.MethodPost, value.JSON{}.Format(body)
	}
	request, err := http.NewRequestWithContext(s.Context(), method, s.address+path, strings.NewReader(text))
	s.must(err)
	request.Header.Set("X-Auth-Token", token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	s.must(err)
	return response, string(answer)
}

// expect asks with every permission, and checks the status and a part of the answer.
func (s *site) expect(path string, body *value.Dict, status int, part string) string {
	s.Helper()
	response, answer := s.ask(s.token, path, body)
	if response.StatusCode != status || !strings.Contains(answer, part) {
		s.Errorf("%s: got %d %s, want %d with %s", path, response.StatusCode, answer, status, part)
	}
	return answer
}

func TestFilesAreServedUnderThePolicy(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	if !strings.HasPrefix(s.address, "http://127.0.0.1:") {
		t.Errorf("natron dev serves the console at %s", s.address)
	}
	s.must(fs.WalkDir(os.DirFS("static"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		want, err := os.ReadFile(filepath.Join("static", name))
		response, got := s.ask("", strings.TrimSuffix(name, "index.html"), nil)
		if header := response.Header; got != string(want) || header.Get("Content-Type") == "" || header.Get("Content-Security-Policy") != console.Policy {
			t.Errorf("%s: got %d %v", name, response.StatusCode, header)
		}
		return err
	}))
	for _, name := range []string{"css", "css/", "missing.js", "api/missing"} {
		s.expect(name, nil, http.StatusNotFound, "no such file")
	}
}

func TestATrialChangesNothing(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	path := filepath.Join(t.TempDir(), "touched")
	trial := func(tag, minion, data string) *value.Dict {
		return value.NewDict("tag", tag, "minion", minion, "data", data)
	}
	answer := s.expect("api/trials", trial("probe", "web1", "path: "+path), http.StatusOK, `"effects": [{"fun": "file.touch"`)
	if !strings.Contains(answer, `"tgt": "web1"`) {
		t.Errorf("the reaction is missing from %s", answer)
	}
	s.expect("api/trials", trial("probe", "web2", ""), http.StatusOK, `"rule": "web-only", "matched": false`)
	s.expect("api/trials", trial("build/done", "", "{}"), http.StatusOK, "on-build.sls:3")
	s.expect("api/trials", trial("python", "", "path: "+path), http.StatusOK, "a file that Python renders may have effects")
	s.expect("api/trials", trial("probe", "nobody", ""), http.StatusBadRequest, "not an accepted minion")
	s.expect("api/trials", trial("probe", "", "[1]"), http.StatusBadRequest, "want a map")
	s.expect("api/trials", trial("probe", "", "a: [\n"), http.StatusBadRequest, "data:")
	s.expect("api/trials", trial("", "", ""), http.StatusBadRequest, "tag")
	if _, err := os.Stat(path); err == nil {
		t.Error("a template's call was made")
	}
	if answer := s.expect("api/rules", nil, http.StatusOK, `"rule": "tell"`); strings.Count(answer, `"fired": 0, "failed": 0`) != strings.Count(answer, `"rule"`) {
		t.Errorf("a trial was counted: %s", answer)
	}
}

func TestOnlyTheKeyThatWasShownIsAccepted(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	public := s.knock("new1")
	for _, listed := s.ask(s.token, "api/minions", nil); !strings.Contains(listed, bus.Fingerprint(public)); _, listed = s.ask(s.token, "api/minions", nil) {
		time.Sleep(20 * time.Millisecond)
	}
	watcher, err := api.AddToken(t.Context(), s.Client, "watcher", value.NewList("@runner"), 0)
	s.must(err)
	if _, answer := s.ask(watcher, "api/minions", nil); !strings.Contains(answer, `"id": "web1", "connected": true`) || strings.Contains(answer, "new1") {
		t.Errorf("a caller who may not read keys got %s", answer)
	}
	s.expect("api/keys/new1/accept", value.NewDict("pub", bus.NewKey().Public()), http.StatusConflict, "has changed since it was listed")
	s.expect("api/keys/new1/accept", value.NewDict("pub", ""), http.StatusBadRequest, "pub")
	s.expect("api/keys/*/accept", value.NewDict("pub", public), http.StatusConflict, "has changed")
	s.expect("api/keys/new1/accept", value.NewDict("pub", public), http.StatusOK, `"minions": ["new1"]`)
	s.expect("api/minions", nil, http.StatusOK, `"id": "new1", "connected": false`)
	s.expect("api/minions/new1/grains", nil, http.StatusNotFound, "no grains")
	s.expect("api/minions/web1/grains", nil, http.StatusOK, `"id": "web1"`)
}

func TestARunIsGivenInPiecesAndMasked(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	jid := s.orchestrate("secret")
	step, err := bus.Call(t.Context(), s.Client.Client, wire.ShowStep, wire.StepQuery{JID: jid, Position: 1})
	s.must(err)
	run, job := "api/runs/"+jid, "api/jobs/"+step.MinionJob
	answers := s.expect(run, nil, http.StatusOK, `"status": "succeeded", "result": null`) +
		s.expect(run+"?brief=true", nil, http.StatusOK, `"id": "read"`) +
		s.expect(run+"/steps/0", nil, http.StatusOK, value.Masked) +
		s.expect(run+"/steps/1", nil, http.StatusOK, `"changes": {}`) +
		s.expect(job+"/outcomes", nil, http.StatusOK, `{"targets": ["web1"], "next": [{"minion": "web1", "status": "ok"}], "more": false, "running": []}`) +
		s.expect(job+"/outcomes?have=1", nil, http.StatusOK, `"next": []`) +
		s.expect(job+"/returns/web1", nil, http.StatusOK, value.Masked) +
		s.expect("api/causes/"+jid, nil, http.StatusOK, `"text": "web1 ok"`)
	if privateKey := regexp.MustCompile(`\bS[A-Z2-7]{57}\b`); privateKey.MatchString(answers) {
		t.Errorf("a secret is in %s", answers)
	}
	for _, path := range []string{"api/runs/1", run + "/steps/2", "api/jobs/1/outcomes", job + "/returns/web2", "api/causes/x", "api/events/0", "api/events/999999"} {
		s.expect(path, nil, http.StatusNotFound, "")
	}
	s.expect(run+"/steps/-1", nil, http.StatusBadRequest, "want a number")
}
