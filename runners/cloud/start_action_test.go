package cloud_test

import (
	"strings"
	"testing"
)

func TestFirstJobs(t *testing.T) {
	s := running(t)
	for option, want := range map[string]string{
		"start_action=highstate":            "want a function",
		"start_action=state.apply -l debug": "no flags",
		"start_action=cmd.run 'a":           "Unterminated",
	} {
		s.fails("salt-cloud", "-p", "ocean", "web", option).has("start_action: ", want)
	}
	s.ok("salt-cloud", "-p", "ocean", "web", "--test", "sync_after_install=grians").has("all kinds are synced")
	s.wantDroplets(0)

	s.write("doom-answering", "")
	s.write("cloud.profiles.d/first.conf", `
first: {extends: ocean, sync_after_install: grains, start_action: "cmd.run 'echo ran | tee -a $DIR/ran' python_shell=True"}`)
	s.ok("salt-cloud", "-p", "first", "web").has(`"ret": {"web": "ran"}`)
	s.ok("salt-cloud", "-p", "first", "web").has("Already running")
	events := s.eventsUpTo("salt/cloud/web/created").text
	if synced := strings.Index(events, "'fun': 'saltutil.sync_grains'"); synced < 0 || synced > strings.Index(events, "'fun': 'cmd.run'") {
		t.Errorf("the minion did not sync first:\n%s", events)
	}
	if s.read("ran") != "ran\n" || s.crashes.Load() != 1 {
		t.Errorf("the start action wrote %q through %d crashes", s.read("ran"), s.crashes.Load())
	}

	failing := []string{"salt-cloud", "-p", "ocean", "db", "install_root=$DIR/machines/db", "start_action=test.retcode 3"}
	s.fails(failing...).has("start_action failed", `"deployed": true`, `"ret": {"db": `)
	s.ok(failing...).has("Already running")
}
