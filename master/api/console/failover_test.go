//go:build integration

package console_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

func TestBrowsersOutliveTheLeader(t *testing.T) {
	if os.Getenv("NATRON_ONLY_LOOPBACK") == "" {
		rerunWithOnlyLoopback(t)
		return
	}
	c := startCluster(t)
	browsers := map[string]func(*site) *tab{
		"chromium": func(s *site) *tab { return openTab(s, chromedp.IgnoreCertErrors) },
		"firefox":  openFirefox,
	}
	for name, open := range browsers {
		t.Run(name, func(t *testing.T) {
			outliveTheLeader(open(&site{T: t, Client: c.Client, tree: t.TempDir(), address: c.address}), c, name)
		})
	}
}

// rerunWithOnlyLoopback starts this test again in namespaces of its own, and fails unless it passes there.
func rerunWithOnlyLoopback(t *testing.T) {
	t.Parallel()
	test := exec.CommandContext(t.Context(), "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc",
		"sh", "-ec", `ip link set lo up; "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	test.Env = append(os.Environ(), "NATRON_ONLY_LOOPBACK=1")
	out, err := test.CombinedOutput()
	t.Logf("%s", out)
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("it did not pass in its namespace: %v", err)
	}
}

// outliveTheLeader signs in, and stops the leader, which also serves the page, while a run waits and events arrive.
func outliveTheLeader(b *tab, c *threeMasters, name string) {
	b.must(b.browser().navigate(b.address))
	b.press("[name=username]", "", "night\topen sesame"+kb.Enter)
	b.see(".who", "night")

	release := fn.Call("release").With("pillar", value.NewDict("note", name, "dir", b.tree))
	started, err := b.Submit(b.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("state.orchestrate", release)})
	b.must(err)
	run := "#/runs/" + started.JID
	b.visit(run)
	b.seeStep("build", "running")
	b.visit("#/events?tag=" + name + "/*")
	b.see(".stream-status", "Live")
	var tags []string
	send := func() {
		for range 5 {
			tags = append(tags, fmt.Sprintf("%s/%02d", name, len(tags)))
			b.send(tags[len(tags)-1])
		}
	}
	send()
	b.see(".stream .row", tags[len(tags)-1])

	old, stopped := c.leader.Load(), make(chan struct{})
	go func() {
		defer close(stopped)
		old.stop()
	}()
	send()
	<-stopped
	send()
	b.see(".stream .row", tags[len(tags)-1])
	b.see(".stream-status", "Live")
	shown := evaluate[[]string](b, `[...document.querySelectorAll(".stream .row .tag")].map((tag) => tag.textContent).reverse()`)
	if !slices.Equal(shown, tags) {
		b.Errorf("the page shows %q, want %q", shown, tags)
	}

	b.visit(run)
	b.seeStep("build", "running")
	b.touch("built")
	b.touch("healthy")
	b.seeStep("gate", "waiting")
	b.click(".node", "build")
	b.see(".minion-result .block", name)
	b.press(".node", "build", kb.ArrowRight)
	b.see(".node[aria-current]", "install")
	b.press(".request button", "Approve", kb.Enter)
	b.see(".run-title", "Succeeded")

	c.start(old)
	b.must(b.browser().navigate(b.address + "?again"))
	b.see(".who", "night")
	c.settle()
}
