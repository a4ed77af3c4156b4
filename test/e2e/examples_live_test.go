//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/master/api"
)

// liveSite is an example under "natron dev", with a token for its webhook.
type liveSite struct {
	*testing.T
	dir, address, token string
}

func serveExample(t *testing.T, name string, minions ...string) liveSite {
	dir := serveForRuns(t, "../../examples/"+name, minions...)
	s := liveSite{T: t, dir: dir, token: strings.TrimSpace(natronIn(t, dir, "key", "--add-token", "hook", "--allow", "@hooks"))}
	cfg, err := config.LoadMaster(dir)
	s.check(err)
	web, err := api.LoadConfig(cfg)
	s.check(err)
	s.address = web.Address()
	return s
}

func (s liveSite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s liveSite) file(minion, name string) string {
	return filepath.Join(s.dir, "minions", minion, name)
}

// contents returns what one file has on each of some minions, and "-" where it is missing.
func (s liveSite) contents(name string, minions ...string) string {
	var all []string
	for _, minion := range minions {
		text, err := os.ReadFile(s.file(minion, name))
		if err != nil {
			text = []byte("-")
		}
		all = append(all, strings.TrimSpace(string(text)))
	}
	return strings.Join(all, " ")
}

func (s liveSite) eventually(want string, get func() string) {
	s.Helper()
	for deadline := time.Now().Add(maxWait); ; time.Sleep(100 * time.Millisecond) {
		got := get()
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("got %q, want %q\n%s", got, want, natronIn(s.T, s.dir, "rules", "failed"))
		}
	}
}

type listedRun struct{ JID, Status, Key string }

// runs returns the runs, oldest first.
func (s liveSite) runs() (runs []listedRun) {
	s.check(json.Unmarshal([]byte(natronIn(s.T, s.dir, "orch", "list", "--out=json")), &runs))
	slices.Reverse(runs)
	return runs
}

// statuses returns the status of each run, oldest first.
func (s liveSite) statuses() string {
	var all []string
	for _, run := range s.runs() {
		all = append(all, run.Status)
	}
	return strings.Join(all, " ")
}

func TestPushDeployExampleForReal(t *testing.T) {
	t.Parallel()
	servers := []string{"web1", "web2", "web3", "web4"}
	s := serveExample(t, "push-deploy", servers...)
	push := func(branch, commit string) {
		form := url.Values{"ref": {"refs/heads/" + branch}, "after": {commit}}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.address+"/hook/push", strings.NewReader(form.Encode()))
		s.check(err)
		request.Header = http.Header{"X-Auth-Token": {s.token}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := http.DefaultClient.Do(request)
		s.check(err)
		if s.check(response.Body.Close()); response.StatusCode != http.StatusOK {
			t.Fatal(response.Status)
		}
	}
	push("topic", "ccccccc")
	push("main", "0123456")
	s.eventually("succeeded", s.statuses)

	s.check(write(s.file("web2", "unhealthy"), ""))
	s.check(write(s.file("web3", "release"), "untouched"))
	push("main", "bbbbbbb")
	s.eventually("succeeded failed", s.statuses)
	if got := s.contents("release", servers...); got != "0123456 0123456 untouched 0123456" {
		t.Errorf("after the rollback the releases are %s", got)
	}
}

// alertmanager starts Debian's on loopback with the example's configuration, and returns what tells it of an alert.
func (s liveSite) alertmanager() (alert func(minion string, more ...string)) {
	dir, address := s.TempDir(), "127.0.0.1:"+freePort()
	configuration, err := os.ReadFile("../../examples/remediation/alertmanager.yml")
	s.check(err)
	s.check(write(dir+"/alertmanager.yml", strings.Replace(string(configuration), "127.0.0.1:8000", s.address, 1)))
	s.check(write(dir+"/token", s.token+"\n"))
	daemon := exec.CommandContext(s.Context(), "prometheus-alertmanager", "--config.file="+dir+"/alertmanager.yml", "--storage.path="+dir,
		"--web.listen-address="+address, "--cluster.listen-address=")
	daemon.Stderr = s.Output()
	s.check(daemon.Start())
	s.Cleanup(func() { _ = daemon.Wait() }) // the test's context has killed it
	return func(minion string, more ...string) {
		s.eventually("<nil>", func() string {
			args := append([]string{"--alertmanager.url=http://" + address, "alert", "add", "AppDown", "minion=" + minion}, more...)
			return fmt.Sprint(exec.Command("amtool", args...).Run())
		})
	}
}

func TestRemediationExampleForReal(t *testing.T) {
	t.Parallel()
	s := serveExample(t, "remediation", "web1", "web2", "web3")
	alert := s.alertmanager()
	resolved := []string{"--start=2020-01-01T00:00:00Z", "--end=2020-01-01T00:01:00Z"}
	// A notification repeats the alerts of its group that still fire, so the latest run of a minion is what counts.
	latest := func(minion string) (found listedRun) {
		for _, run := range s.runs() {
			if run.Key == minion {
				found = run
			}
		}
		return found
	}
	await := func(minion, status, step string) {
		t.Helper()
		s.eventually(status, func() string {
			run := latest(minion)
			if step != "" && run.JID != "" && !strings.Contains(natronIn(t, s.dir, "event", "tail", "natron/orch/"+run.JID+"/step/"+step, "--after", "0", "--no-wait"), run.JID) {
				return "before " + step
			}
			return run.Status
		})
	}

	alert("web1")
	await("web1", "succeeded", "")

	for _, minion := range []string{"web2", "web3"} {
		s.check(write(s.file(minion, "corrupt"), ""))
		alert(minion)
		await(minion, "waiting", "may_reinstall/waiting")
	}
	if pages := natronIn(t, s.dir, "event", "tail", "page/on-call", "--after", "0", "--no-wait"); strings.Count(pages, "page/on-call") != 2 {
		t.Errorf("want a page each for web2 and web3:\n%s", pages)
	}
	alert("web3", resolved...)
	await("web3", "cancelled", "")
	natronIn(t, s.dir, "orch", "approve", latest("web2").JID)
	await("web2", "failed", "reinstall/succeeded")
	if got := s.contents("status", "web1", "web2", "web3"); got != "running running -" {
		t.Errorf("the statuses are %s", got)
	}
}
