package e2e

import (
	"syscall"
	"testing"
)

func TestPausesOutliveTheLeader(t *testing.T) {
	f := newFarm(t, "")
	f.form()
	f.start("web1")
	leader, followers := f.settle()
	f.await("True", leader, "exec", "web1", "test.ping")
	f.on(followers[0], "pause", "--reason", "drill")
	f.on(followers[1], "rules", "pause", "later")
	f.on(leader, "event", "send", "now", "what=held")
	f.on(leader, "event", "send", "soon", "what=dropped")
	f.on(leader, "run", "--async", "state.orch", "deploy", "pillar={n: 1}")
	f.await(`\(drill\)\. Held: reactions 1, runs 1,`, followers[0], "status")

	f.end(leader, syscall.SIGKILL)
	leader, followers = f.settle()
	f.await(`(?s)\(drill\)\. Held: reactions 1, runs 1,.*"later" is paused .* Held reactions: 1\.`, followers[0], "status")
	f.await("True", leader, "exec", "web1", "test.ping")
	f.on(leader, "exec", "web1", "cmd.run", "echo own >> "+f.path("journal"))
	f.wantJournal("own")
	f.on(followers[0], "rules", "resume", "later", "--drop")
	f.on(followers[0], "resume")
	f.wantJournal("own", "held", "before 1")
}
