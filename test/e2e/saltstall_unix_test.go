//go:build unix

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/natronhq/natron/master/salt/salttest"
)

func TestMasterThatStalledKeepsTheReturnsThatSaltMinionsGaveUp(t *testing.T) {
	f := newSaltFarm(t, "")
	f.start("a")
	m := f.joinSalt("old", 2, "a")
	channels := map[string]*salttest.Channel{}
	for range 20 {
		channel := salttest.NewChannel(salttest.Options{ID: "old", Version: 2, Masters: []string{f.requests["a"]}})
		must(t, channel.SignIn(t.Context()))
		channels[f.submit("a", "--timeout=600", "old", "test.sleep")] = channel
	}
	f.until("^20$", func() string { return fmt.Sprint(len(m.got("test.sleep"))) })

	must(t, f.running["a"].Process.Signal(syscall.SIGSTOP))
	var senders sync.WaitGroup
	for _, job := range m.got("test.sleep") {
		senders.Go(func() {
			ctx, giveUp := context.WithTimeout(t.Context(), time.Second)
			defer giveUp()
			_ = channels[job.JID].Return(ctx, job, "during the stall", 0)
			channels[job.JID].Close()
		})
	}
	senders.Wait()
	must(t, f.running["a"].Process.Signal(syscall.SIGCONT))
	f.until("^20$", func() string {
		return fmt.Sprint(strings.Count(f.logged("a", "salt/job/*/ret/old"), "during the stall"))
	})
}
