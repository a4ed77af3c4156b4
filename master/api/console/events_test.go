//go:build integration

package console_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

func TestEventsInChromium(t *testing.T) {
	b := openTab(startSite(t))
	b.do(chromedp.Navigate(b.link))
	b.see(".who", "dev")
	for _, part := range []func(*tab){openOnTheLatestEvents, searchAllEvents, stopASearch, followAJob, followAnExpiredJob, seeWhyNoRuleReacted} {
		part(b)
	}
}

func openOnTheLatestEvents(b *tab) {
	b.visit("#/runs")
	b.send("old/needle", "cmd", "reboot", "tag", "v7", "jid", "mine", "pretag", "x")
	for i := range 600 { // these are records, and no events
		_, err := bus.Call(b.Context(), b.Client.Client, wire.Remember, wire.Bookmark{Name: "reader", After: uint64(i + 1)})
		b.must(err)
	}
	b.visit("#/events")
	b.see(".stream .row", "cmd: reboot, tag: v7, jid: mine, pretag: x")
	b.until(`/^\d{4}-\d\d-\d\d \d\d:/.test(document.querySelector(".stream time").textContent)`)
}

func searchAllEvents(b *tab) {
	b.visit("#/runs")
	before := time.Now()
	for from := 0; from < 21_000; from += 1000 {
		var events []wire.Event
		for i := from; i < from+1000; i++ {
			events = append(events, wire.Event{Tag: fmt.Sprint("hay/", i), Data: value.Box{V: value.NewDict("n", i)}})
		}
		b.must(b.Sender().Send(b.Context(), events...))
	}
	b.visit("#/events")
	b.see(".card-foot", "200 events")
	b.see(".looked", "Searched back to 20")
	b.click("button:enabled", "Look further back")
	b.see(".card-foot", "400 events")

	// Leaving the box applies the filter, and the pause must not hold back what is found.
	b.press("[aria-label=Tag]", "", "needle")
	b.click("button", "Pause")
	b.see(".stream-status", "Paused")
	b.see(".stream .row", "old/needle")
	b.see(".looked", "Searched all that is kept, back to 20")

	b.press("[aria-label=Tag]", "", "hay"+kb.Enter)
	b.press("[aria-label=Condition]", "", "data.n == 3"+kb.Enter)
	b.see(".stream .row:only-child", "hay/3")
	b.click("nav a", "Runs")
	b.see("h1", "Runs")
	b.until("(history.back(), true)")
	b.see(".stream .row:only-child", "hay/3")

	b.visit("#/events?until=" + before.UTC().Format(time.RFC3339Nano))
	b.see(".stream-status", "Not live")
	b.see(".stream .row", "old/needle")
	if b.count(`.stream [title^="hay/"]`) > 0 {
		b.Error("later events are listed")
	}
	b.press("[aria-label=To]", "", "2001-02-03"+kb.Enter)
	b.see(".state", "No stored event matches")
	b.press("[aria-label=To]", "", "2001-02-31"+kb.Enter)
	b.see(".state", "This filter does not work")
	b.click("button", "Go live")
	b.see(".stream .row", "hay/20999")
}

// stopASearch holds the search's requests back, so that it is under way for as long as the test needs.
func stopASearch(b *tab) {
	b.until(`(() => {
		const fetch = window.fetch;
		window.release = () => (window.fetch = fetch);
		window.fetch = (url, options) => !String(url).includes("/search") ? fetch(url, options) : new Promise((_, reject) =>
			options.signal.addEventListener("abort", () => reject(window.stopped = new Error("stopped"))));
		return true;
	})()`)
	b.visit("#/events?tag=needle")
	b.see(".looked", "Searching")
	b.click("button:enabled", "Stop searching")
	b.see(".state", "Nothing found so far")
	b.until("window.stopped && release()")
	b.click("button:enabled", "Look further back")
	b.see(".stream .row", "old/needle")
}

func (b *tab) submit(minion string, ttl time.Duration, call wire.Call) string {
	b.Helper()
	spec := wire.Spec{Kind: wire.Local, Target: value.Box{V: minion}, TargetType: "glob", TTL: ttl, Call: call}
	started, err := b.Client.Submit(b.Context(), spec)
	b.must(err)
	return started.JID
}

func followAJob(b *tab) {
	wait := fmt.Sprintf("until test -e %s; do sleep 0.1; done", filepath.Join(b.tree, "finish"))
	jid := b.submit("web1", 0, wire.CallOf("cmd.shell", fn.Call(wait)))
	b.visit("#/events?tag=" + jid)
	b.click(".stream .row", "/new")
	b.see(".drawer", "No answer has come so far")
	b.touch("finish")
	b.see(".cause", "web1 ok")
	b.click(".stream .row", "/end")
	b.see(".cause[aria-current]", "natron/job/"+jid+"/end")
	b.see(`.cause a[href="#/jobs/`+jid+`"]`, "cmd.shell")
	b.click(".stream .row", "/ret/web1")
	b.see(`.drawer a[href="#/minions/web1"]`, "web1")
}

func followAnExpiredJob(b *tab) {
	b.knock("away")
	b.visit("#/minions")
	b.see("main", "away")
	_, err := b.Client.Run(b.Context(), wire.Spec{Kind: wire.Wheel, Call: wire.CallOf("key.accept", fn.Call("away"))})
	b.must(err)
	jid := b.submit("away", time.Second, wire.Call{Fun: "test.ping"})
	b.visit("#/events?open=" + jid)
	b.see(`.cause.bad a[href="#/jobs/`+jid+`"]`, "away expired")
	links, err := bus.Call(b.Context(), b.Client.Client, wire.Why, jid)
	b.must(err)
	b.visit(fmt.Sprint("#/events?open=", links[1].Seq))
	b.see(".drawer", "is no event")
	b.see(".cause[aria-current]", "away expired")
}

func seeWhyNoRuleReacted(b *tab) {
	b.send("probe", "note", markup)
	b.visit("#/events?tag=probe")
	b.click(".stream .row", "probe")
	b.see(".outcome", "web-onlyIts condition was false.")
	b.checkInert()
}
