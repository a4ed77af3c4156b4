package cloud_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/runners/cloud/digitalocean/dotest"
)

func (s *site) wantActions(want string) {
	s.t.Helper()
	if have := strings.Join(s.api.Actions(), ", "); have != want {
		s.t.Fatalf("the provider was asked for %q, want %q", have, want)
	}
}

func (s *site) until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// crash has the master kill itself, by way of a creation that asks no provider.
func (s *site) crash(name string) {
	s.t.Helper()
	before := s.crashes.Load()
	s.write("doom-requested", "")
	s.ok("salt-cloud", "-p", "rack", name, "--no-deploy")
	if s.crashes.Load() != before+1 {
		s.t.Fatal("the master did not crash")
	}
}

// begin starts a runner, and returns the id of its job.
func (s *site) begin(words ...string) string {
	s.t.Helper()
	return regexp.MustCompile(`\d{20}`).FindString(s.ok(append([]string{"salt-run", "--async"}, words...)...).text)
}

// result waits for the end of a job.
func (s *site) result(jid string) output {
	s.t.Helper()
	s.eventsUpTo("salt/run/" + jid + "/ret")
	text, _ := s.run(s.t.Context(), "salt-run", "jobs.print_job", jid)
	return output{s.t, text}
}

func TestActions(t *testing.T) {
	s := running(t)
	s.api.Add("twin")
	s.api.Add("twin")
	s.api.Add("old")
	s.ok("salt-cloud", "-p", "ocean", "web", "--no-deploy")
	s.ok("salt-cloud", "-p", "rack", "metal", "--no-deploy")
	s.write("all.map", "ocean: [web, old, gone]")
	for want, words := range map[string][]string{
		"stop web (ocean:digitalocean)":   {"stop", "web"},
		`"Not Found": ["wbe"]`:            {"stop", "-y", "web", "wbe"},
		"several machines have this name": {"stop", "-y", "web", "twin"},
		"saltify cannot reboot":           {"reboot", "-y", "metal"},
		`lacks the action "rename"`:       {"rename", "web"},
		"-a is empty":                     {"", "-y", "-m", "$DIR/all.map"},
		"tset":                            {"stop", "-y", "web", "tset=True"},
	} {
		s.fails(append([]string{"salt-cloud", "-a"}, words...)...).has(want)
	}
	s.fails("salt-run", "cloud.action", "stop", "provider=ocean").has("it needs one of")
	s.fails("salt-run", "cloud.action", "stop", "instance=web", "provider=rack").has("the call means one of rack:saltify")
	s.ok("salt-cloud", "-a", "stop", "web", "--test").has(`"state": "active"`)
	s.wantActions("")

	s.ok("salt-cloud", "-a", "stop", "-y", "web").has(`{"ocean": {"digitalocean": {"web": {"id": "4", "action": "stop", "success": true}}}}`)
	s.fails("salt-cloud", "-a", "reboot", "-y", "old", "web").has("not running, but off")
	s.ok("salt-cloud", "-a", "reboot", "-y", "-m", "$DIR/all.map").has(`"Not Found": ["gone"]`, "Not running")
	s.ok("salt-run", "cloud.action", "start", "web")
	s.ok("salt-run", "cloud.action", "start", "all.map")
	s.api.Fail(dotest.Fault{Request: "POST", Status: 500, Acts: true})
	s.fails("salt-run", "cloud.action", "reboot", "instances=[web]", "provider=ocean").has("may have been done")
	s.wantActions("shutdown web, reboot old, power_on web, reboot web")
}

func TestOnlyARebootIsNotResumed(t *testing.T) {
	s := running(t)
	s.api.Add("a")
	s.api.Add("b")
	release := s.api.Hold("POST /v2/droplets/")
	reboot := s.begin("cloud.action", "reboot", "a")
	s.until("the reboot", func() bool { return len(s.api.Actions()) == 1 })
	stop := s.begin("cloud.action", "stop", "b")
	s.until("the stop", func() bool { return len(s.api.Actions()) == 2 })
	s.crash("other")
	release()
	s.result(reboot).has("its effect is unknown")
	s.result(stop).has(`"success": true`)
	s.wantActions("reboot a, shutdown b")
}
