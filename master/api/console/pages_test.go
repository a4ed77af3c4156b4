//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

// TestInChromium takes one browser through every page. Each part builds on what the ones before it left.
func TestInChromium(t *testing.T) {
	b := openTab(startSite(t))
	b.do(chromedp.Navigate(b.link))
	b.see(".who", "dev")
	history, err := chromedp.Run(b.ctx, chromedp.NavigationEntries())
	b.must(err)
	for _, entry := range history.Entries {
		if strings.Contains(entry.URL, b.token) {
			t.Errorf("the tab's history has the token: %s", entry.URL)
		}
	}
	for _, part := range []func(*tab){watchApproveAndRetry, denyAndCancel, fixARule, acceptAKey, floodWithEvents, resumeAfterABreak, openAHugeRun, signIn} {
		part(b)
	}
}

func (b *tab) touch(name string) { b.must(os.WriteFile(filepath.Join(b.tree, name), nil, 0o600)) }

func (b *tab) seeStep(id, status string) {
	b.Helper()
	b.see(".node[data-status="+status+"]", id)
}

func watchApproveAndRetry(b *tab) {
	b.see(".stream-status", "Live")
	b.press(".search input", "", "shop/"+kb.Enter)
	b.see(".state", "No stored event matches")
	b.send("shop/release", "note", markup, "dir", b.tree, markup, int64(1<<53+1))
	b.click(".stream .row", "<img src=x")
	b.see(".drawer .data-text", markup)
	b.see(".drawer .entry", markup+":9007199254740993")
	b.see(".cause", "ship")
	b.checkInert()

	b.click("nav a", "Runs")
	b.click(".row-link", "release")
	b.seeStep("build", "running")
	b.seeStep("install", "pending")
	b.touch("built")
	b.seeStep("gate", "waiting")
	b.see(".request", markup)
	b.click(".node", "build")
	b.see(".minion-result .block", markup)
	b.press(".node", "build", kb.ArrowRight)
	b.see(".diff ins", "+"+markup)
	b.checkInert()

	b.press("button", "Approve", kb.Enter)
	b.seeStep("check", "failed")
	b.see(".run-title", "Failed")
	b.click(".bars .row", "check")
	b.see(".minion-result", "Exit code 1")
	b.click(".bars .row", "gate")
	b.see(".step-summary", "by dev")

	b.touch("healthy")
	b.click(".page-head button", "Retry")
	b.click("dialog button", "Retry the run")
	b.seeStep("check", "succeeded")
	b.see(".run-title", "Succeeded")
	b.click("a", "Arguments and cause")
	b.click("a", "Trace")
	b.see(".cause", "shop/release")
	b.see(".cause", "gate succeeded")
}

func denyAndCancel(b *tab) {
	b.send("shop/release", "note", "again", "dir", b.tree)
	b.visit("#/runs?status=waiting")
	b.click(".row-link", "release")
	b.press("button", "Deny", kb.Enter)
	b.press("dialog button", "Deny the step", kb.Enter)
	b.seeStep("check", "blocked")
	b.press(".page-head button", "Retry", kb.Enter)
	b.press("dialog button", "Retry the run", kb.Enter)
	b.seeStep("gate", "waiting")
	b.press("button", "Pause", kb.Enter)
	b.see(".run-title", "Paused")
	b.press("button", "Cancel", kb.Enter)
	b.press("dialog button", "Cancel the run", kb.Enter)
	b.see(".callout", "cancelled by dev")
	b.visit("#/runs/1")
	b.see(".state", "Not found")
}

func fixARule(b *tab) {
	b.visit("#/rules")
	b.see(".state", "No open failures")
	b.send("build/done")
	b.see(".failures .place", "on-build.sls:3")
	b.press("[name=data]", "", "build: {host: <blink>}")
	b.press("[name=tag]", "", "build/done"+kb.Enter)
	b.see(".verdict .callout", "<blink>")
	b.checkInert()
	b.press("[name=data]", "", "build: {host: web1}")
	b.press("[name=tag]", "", "build/done"+kb.Enter)
	b.see(".reaction", "local.test.echo on web1")
	b.must(os.WriteFile(filepath.Join(b.tree, "on-build.sls"), []byte("tell: {local.test.ping: [{tgt: web1}]}"), 0o600))
	b.press(".failures button", "Retry", kb.Enter)
	b.see(".state", "No open failures")
}

func acceptAKey(b *tab) {
	public := b.knock("<blink>")
	b.visit("#/minions")
	b.press(".keys button", "Accept", kb.Enter)
	b.see("dialog", bus.Fingerprint(public))
	b.press("dialog button", "Accept the key", kb.Enter)
	b.see(".fleet .row", "<blink>Disconnected")
	b.press(".fleet", "", kb.End)
	b.see(".drawer .entry", "id:web2")
	b.checkInert()
	b.do(chromedp.KeyEvent(kb.Escape))
	b.until(`document.querySelector(".drawer").hidden`)
}

// floodWithEvents checks that neither the page nor the work of a frame grows with the number of events.
func floodWithEvents(b *tab) {
	const mostElements = 600
	flood := func(from, to int) {
		var events []wire.Event
		for i := from; i < to; i++ {
			events = append(events, wire.Event{Tag: fmt.Sprint("flood/", i), Data: value.Box{V: value.NewDict("note", markup)}})
		}
		b.must(b.Sender().Send(b.Context(), events...))
	}
	b.visit("#/events?tag=flood/*")
	b.see(".state", "No stored event matches")
	b.until(`(() => {
		window.work = {made: 0, read: 0, most: 0};
		const {parse} = JSON, make = document.createElement.bind(document);
		JSON.parse = (...args) => (work.read++, parse(...args));
		document.createElement = (tag) => (work.made++, make(tag));
		const frame = () => (window.work = {made: 0, read: 0, most: Math.max(work.most, work.made + work.read)}, requestAnimationFrame(frame));
		return frame();
	})()`)
	for from := 0; from < 6000; from += 1000 {
		flood(from, from+1000)
	}
	b.see(".stream .row", "flood/5999")
	b.see(".card-foot", "The latest 5,000 of 6,000 events")
	if elements, work := b.count("body *"), evaluate[int](b, "Math.max(work.most, work.made + work.read)"); elements > mostElements || work == 0 || work > mostElements {
		b.Errorf("the page has %d elements, and one frame made or read %d things; want at most %d of each", elements, work, mostElements)
	}
	b.press("button", "Pause", kb.Enter)
	b.see(".stream-status", "Paused")
	flood(6000, 6500)
	b.see(".stream-status", "Paused · 500 new")
	b.see(".stream .row:first-child", "flood/5999")
	b.press(".stream", "", kb.End)
	b.see(".event-tag", "flood/1000")
	b.click("button", "Resume")
	b.see(".stream .row:first-child", "flood/6499")
	b.checkInert()
	b.press("[aria-label=Condition]", "", "data.("+kb.Enter)
	b.see(".state", "This filter does not work")
}

func openAHugeRun(b *tab) {
	var group errgroup.Group
	group.SetLimit(200)
	for i := range 2000 {
		group.Go(func() error {
			_, err := b.Call(b.Context(), wire.Wheel, wire.CallOf("key.preseed", fn.Call(fmt.Sprint("away", i), bus.NewKey().Public())))
			return err
		})
	}
	b.must(group.Wait())
	b.visit("#/runs/" + b.orchestrate("wide"))
	b.see(".node[aria-current]", "everyone")
	b.see(".choice", "All2,003")
	b.see(".minion-result .block", "The job ")
	// The 20,100 requisites share trunks, so each step has two strokes at most.
	strokes := evaluate[int](b, `document.querySelector(".graph-canvas .edge").getAttribute("d").split("M").length`)
	if nodes, others := b.count(".node"), b.count("body :not(.node, .node *)"); nodes != 301 || others > 1200 || strokes > 2*nodes {
		b.Errorf("the page has %d steps, %d strokes and %d other elements", nodes, strokes, others)
	}
	b.press(`[aria-label="Find a minion"]`, "", "away1999")
	b.see(".minion-result", "away1999")
	b.visit("#/minions")
	b.see(".choice", "All2,003")
	if elements := b.count("body *"); elements > 600 {
		b.Errorf("the page of minions has %d elements", elements)
	}
}

func signIn(b *tab) {
	b.visit("#/events")
	b.see(".stream-status", "Live")
	b.must(api.Revoke(b.Context(), b.Client, wire.Revocation{User: "dev"}))
	b.see(".login", "Your login has ended")
	b.press("[name=username]", "", "reader\twrong"+kb.Enter)
	b.see(".login", "The user or the password is wrong")
	b.press("[name=password]", "", "open sesame"+kb.Enter)
	b.see(".state", "reader may not read events")
	b.visit("#/runs?status=failed")
	b.click(".row-link", "wide")
	b.see("button:disabled", "Retry")
	b.do(chromedp.Reload())
	b.click(`[aria-label="Sign out reader"]`, "")
	b.see("h1", "Sign in")
}

func TestATrialRunsNoPython(t *testing.T) {
	s := startSite(t)
	_, err := s.Call(t.Context(), wire.Runner, wire.Call{Fun: "saltutil.sync_modules"})
	s.must(err)
	path := filepath.Join(t.TempDir(), "marker")
	s.expect("api/trials", value.NewDict("tag", "python", "data", "path: "+path), http.StatusOK, `"effects": [{"fun": "marker.leave"`)
	if _, err := os.Stat(path); err == nil {
		t.Error("Python was run")
	}
}
