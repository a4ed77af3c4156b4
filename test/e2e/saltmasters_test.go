package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natronhq/natron/master/salt/salttest"
)

func TestEventThatASaltMinionSendsToEachMemberIsStoredOnce(t *testing.T) {
	f := newSaltFarm(t, "")
	f.form()
	leader, _ := f.settle()
	// stored sends an event through some members, and returns how many with its tag the log then has.
	stored := func(id, tag string, members ...string) int {
		for _, member := range members {
			channel := salttest.NewChannel(salttest.Options{ID: id, Masters: []string{f.requests[member]}})
			must(t, channel.Fire(t.Context(), tag, "the same data"))
			channel.Close()
		}
		return strings.Count(f.logged(leader, tag), "the same data")
	}
	for _, member := range memberNames {
		f.startSalt("everywhere", 3, member)
	}
	f.joinSalt("balanced", 3, "a")
	f.await("True", leader, "exec", "everywhere", "test.ping")
	// The leader learns of the minion's connections one by one.
	try := 0
	f.until("^1$", func() string {
		try++
		return fmt.Sprint(stored("everywhere", fmt.Sprint("try/", try), "a", "b", "c"))
	})

	if got := stored("everywhere", "twice", "b", "b", "a", "c", "c", "a"); got != 2 {
		t.Errorf("two equal events to each member were stored %d times", got)
	}
	// Behind a load balancer, a minion has one connection for jobs, and its requests go to any member.
	if got := stored("balanced", "thrice", "a", "b", "c"); got != 3 {
		t.Errorf("three equal events of a minion with one master were stored %d times", got)
	}
}
