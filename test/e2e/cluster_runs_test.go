package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

const rollout = `
roll:
  salt.function:
    - name: cmd.run
    - tgt: 'web*'
    - for_each: pillar.apps
    - waves: [1]
    - max_targets: 2
    - deadline: 1h
    - arg: ['__slot__:expr:"echo " + item + " >> WORK/journal; until test -e WORK/go; do sleep 0.1; done; test " + item + " != bad"']
    - failhard: True
never: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo never >> WORK/journal']]}
clean: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo clean >> WORK/journal'], always: True]}
`

func TestAPauseAndARolloutOutliveTheLeader(t *testing.T) {
	f := newFarm(t, "")
	must(t, write(f.path("srv", "rollout.sls"), strings.ReplaceAll(rollout, "WORK", f.dir)))
	options, err := os.ReadFile(f.path("web1", "minion"))
	must(t, err)
	must(t, write(f.path("web2", "minion"), strings.ReplaceAll(string(options), "web1", "web2")))
	f.form()
	f.start("web1", "web2")
	leader, followers := f.settle()
	f.await(`(?s)True.*True`, leader, "exec", "web*", "test.ping")
	f.on(followers[0], "run", "--async", "state.orch", "rollout", "pillar={apps: [good, bad, unreached]}")
	f.wantJournal("good")
	f.on(followers[1], "pause", "--reason", "freeze")
	f.on(followers[1], "event", "send", "now", "what=held")

	// The first wave ends under the next leader, which starts nothing.
	f.end(leader, syscall.SIGKILL)
	leader, followers = f.settle()
	must(t, write(f.path("go"), ""))
	jid := f.await(`\d{20}`, leader, "orch", "list", "--status", "paused")
	f.await(`waiting +roll/0 .*wave`, leader, "orch", "show", jid)
	f.await("freeze", followers[0], "status")
	f.wantJournal("good")

	f.on(followers[0], "resume")
	f.await(jid, leader, "orch", "list", "--status", "failed")
	f.wantJournal("good", "good", "held", "bad", "clean")
}
