//go:build testclock

package e2e

import (
	"strconv"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestClockSteps(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "clock", Setup: setUp,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start": start, "spawn": spawn, "halt": signalDaemon(syscall.SIGTERM), "crash": signalDaemon(syscall.SIGKILL),
			"on": on, "await": await, "clock": setClock,
		},
	})
}

// setClock puts a daemon's wall clock a duration ahead of the machine's.
func setClock(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(write(ts.MkAbs(args[0]+".clock"), args[1]))
}

func TestClockStepsFromLeaderToLeader(t *testing.T) {
	f := newFarm(t, "")
	f.form()
	f.start("web1")
	leader, followers := f.settle()
	f.await("True", leader, "exec", "web1", "test.ping")
	f.on(leader, "key", "--add-token", "deploys", "--allow", "@hooks", "--expire", "1h")
	var done []string
	for i, offset := range []string{"87600h", "-24h"} {
		for _, name := range followers {
			must(t, write(f.path(name+".clock"), offset))
		}
		what := "held" + strconv.Itoa(i)
		f.on(leader, "event", "send", "soon", "what="+what)
		killed := leader
		f.end(killed, syscall.SIGKILL)
		leader, _ = f.settle()
		done = append(done, what)
		f.wantJournal(done...)
		f.await("deploys", leader, "key", "--list-tokens")
		f.await(`"master": "`+leader+`"`, leader, "event", "tail", "natron/clock/step", "--since", "1h", "--no-wait")
		f.await(`"held0"`, leader, "event", "tail", "soon", "--since", "1h", "--no-wait")
		f.start(killed)
		leader, followers = f.settle()
	}
}
