package cloud_test

import (
	"regexp"
	"strings"
	"testing"
)

func TestCancelStopsCreations(t *testing.T) {
	s := running(t)
	closed := freePort()
	s.write("srv/up.sls", `
map:
  salt.runner:
    - name: cloud.map_run
    - map_data: {ocean: [done: {deploy: False}, stuck: {ssh_port: `+closed+`}, later]}
    - parallel: True
state:
  cloud.profile: [profile: ocean, ssh_port: `+closed+`, parallel: True]
shared:
  cloud.profile: [profile: ocean, ssh_port: `+closed+`, parallel: True]
`)
	s.write("srv/outer.sls", "nest:\n  salt.runner: [name: state.orch, mods: up]\n")
	s.write("srv/join.sls", "shared:\n  cloud.profile: [profile: ocean, ssh_port: "+closed+"]\n")
	run := s.begin("state.orch", "outer")
	for _, name := range []string{"stuck", "state", "shared"} {
		s.eventsUpTo("salt/cloud/" + name + "/waiting_for_ssh")
	}
	s.write("doom-joined", "")
	other := s.begin("state.orch", "join")
	s.until("the second run to join", func() bool { return s.crashes.Load() == 1 })
	s.until("the master", func() bool { _, code := s.run(t.Context(), "salt-run", "orch.list"); return code == 0 })
	s.write("doom-cancelled", "")
	s.run(t.Context(), "salt-run", "orch.cancel", run)
	report := s.result(run).lacks("The machine later")
	for _, want := range []string{
		`done exists at ocean:digitalocean with the id \d, last seen active, and is finished`,
		`stuck exists [^"]*unfinished at the phase addressed: its creation was cancelled`,
		`state exists [^"]*its creation was cancelled`,
		`shared exists [^"]*still being created for another caller`,
	} {
		if !regexp.MustCompile("The machine " + want).MatchString(report.text) {
			t.Errorf("the run's result lacks %s:\n%s", want, report.text)
		}
	}
	s.eventsUpTo("natron/cloud/stuck/cancelled").lacks("natron/cloud/shared/cancelled")
	s.ok("salt-run", "orch.show", run).has("The machine stuck exists")
	s.ok("salt-run", "orch.cancel", other)
	s.eventsUpTo("natron/cloud/shared/cancelled")

	s.ok("salt-cloud", "-p", "ocean", "stuck").has(`"deployed": true`)
	s.wantDroplets(4, "done", "shared", "state", "stuck")
	if s.crashes.Load() != 2 {
		t.Errorf("the master crashed %d times, want 2", s.crashes.Load())
	}
}

func TestCancelDuringTheRequest(t *testing.T) {
	s := running(t)
	s.write("srv/up.sls", "up:\n  salt.runner: [name: cloud.map_run, map_data: {ocean: [web, later]}]\n")
	release := s.api.Hold("POST /v2/droplets")
	run := s.begin("state.orch", "up")
	s.until("the request", func() bool { _, ever := s.api.Droplets(); return ever == 1 })
	s.ok("salt-run", "orch.cancel", run)
	s.result(run).has("The machine web exists", `"exists": true`, `"phase": "requested"`, "before it did anything to this machine")
	release()
	s.ok("salt-cloud", "-p", "ocean", "web", "--no-deploy").has(`"state": "active"`)
	s.wantDroplets(1, "web")
}

func TestCancelKillsTheStartAction(t *testing.T) {
	s := running(t)
	s.write("srv/up.sls", `
web:
  cloud.profile: [profile: ocean, start_action: "cmd.run 'echo ran >>$DIR/ran; sleep 600' python_shell=True"]`)
	run := s.begin("state.orch", "up")
	s.until("the start action", func() bool { return s.read("ran") != "" })
	s.ok("salt-run", "orch.cancel", run)
	s.result(run).has("unfinished at the phase answering")
	s.until("the kill", func() bool { return !strings.Contains(s.ok("salt", "web", "saltutil.running").text, "cmd.run") })
	s.ok("salt-run", "state.orch", "up").has("was not run again")
	if s.read("ran") != "ran\n" {
		t.Errorf("the start action wrote %q", s.read("ran"))
	}
}
