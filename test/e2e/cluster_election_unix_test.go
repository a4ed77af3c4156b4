//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestOnlyTheEndOfALeadersProcessBringsAnEarlyElection(t *testing.T) {
	const early = "the leader's process has ended"
	f := newFarm(t, "")
	f.form()
	_, followers := f.settle()
	f.end(followers[0], syscall.SIGKILL)
	f.start(followers[0])
	leader, _ := f.settle()
	must(t, f.running[leader].Process.Signal(syscall.SIGSTOP))
	time.Sleep(1500 * time.Millisecond)
	must(t, f.running[leader].Process.Signal(syscall.SIGCONT))
	leader, followers = f.settle()
	f.on(leader, "event", "send", "before")
	for _, name := range memberNames {
		text, err := os.ReadFile(f.path(name + ".log"))
		if err != nil || strings.Contains(string(text), early) {
			t.Errorf("%s has taken a living leader for dead, or %v", name, err)
		}
	}

	f.end(leader, syscall.SIGKILL)
	f.on(followers[0], "event", "send", "after")
	f.awaitFile(early+".*member="+leader, f.path(followers[0]+".log"))
	f.await(`\tbefore\t`, followers[1], "event", "tail", "before", "--after", "0", "--no-wait")
}
