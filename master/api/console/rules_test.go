//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// rulesSite has a rule with keys and a breaker, a sink that works, and a sink and a source whose server does not.
func rulesSite(t *testing.T) *site {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/up" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(server.Close)
	return startSite(t, "reactor:",
		"  - {name: eu/restart, tag: restart/*, when: data.urgent, key: data.app, breaker: {failures: 2, within: 1h}, react: salt://on-build.sls}",
		"sinks:", "  - {name: chat, tag: build/done, http: {url: '"+server.URL+"/up'}}", "  - {name: pager, tag: build/done, http: {url: '"+server.URL+"/down'}}",
		"sources:", "  - {name: sensors, mqtt: {broker: '"+server.Listener.Addr().String()+"', topics: [heat]}}")
}

func TestRulesAndConnectionsInChromium(t *testing.T) {
	b := openTab(rulesSite(t))
	b.do(chromedp.Navigate(b.link))
	b.see(".who", "dev")
	for _, part := range []func(*tab){breakAndMendRules, tryATargetOfNobody, workThroughFailures, steerARule, tripABreaker, watchConnections} {
		part(b)
	}
}

func (b *tab) seeNo(selector, text string) {
	b.Helper()
	b.until("!" + script(findElement, selector, text))
}

func (b *tab) callRunner(name string, args ...any) {
	b.Helper()
	_, err := b.Call(b.Context(), wire.Runner, wire.CallOf(name, fn.Call(args...)))
	b.must(err)
}

func breakAndMendRules(b *tab) {
	b.visit("#/rules")
	b.see(".state", "No open failures")
	edit, file := filepath.Join(b.tree, "zz.conf"), filepath.Join(b.tree, "on-probe.sls")
	b.must(os.WriteFile(edit, []byte("reactor:\n  - {tag: a, react: salt://a.sls, throtle: 1}"), 0o600))
	b.must(os.WriteFile(file, []byte("\n\n{% if %}"), 0o600))
	b.see(".problems .place", "zz.conf:2")
	b.see(".problems .place", "on-probe.sls:3")
	b.must(os.Remove(edit))
	b.must(os.WriteFile(file, nil, 0o600))
	b.seeNo(".problems .callout", "")
}

func tryATargetOfNobody(b *tab) {
	b.press("[name=data]", "", "build: {host: db9}")
	b.press("[name=tag]", "", "build/done"+kb.Enter)
	b.see(".verdict .callout", "matches no accepted minion")
	b.seeNo(".verdict", "reacts")
	b.callRunner("reactor.mute", "tell")
	b.press("[name=data]", "", "build: {host: web1}")
	b.press("[name=tag]", "", "build/done"+kb.Enter)
	b.see(".verdict", "is muted, and would drop this")
	b.callRunner("reactor.resume", "tell")
}

func workThroughFailures(b *tab) {
	b.callRunner("reactor.add", "old/*", "salt://on-build.sls")
	var events []wire.Event
	for i := range 230 {
		events = append(events, wire.Event{Tag: fmt.Sprintf("old/%03d", i), Data: value.Box{V: value.NewDict()}})
	}
	b.must(b.Sender().Send(b.Context(), events...))
	b.see(".failures li", "old/229")
	b.callRunner("reactor.delete", "old/*")
	b.see(".pager", "Page 1; there are older ones")
	b.click(".pager button", "Older")
	b.see(".failures li:first-child", "old/209")
	b.see(".failures li", "Rule deleted")
	b.seeNo(".failures button", "Retry")

	b.press(`[aria-label="Filter failures"]`, "", "OLD/000")
	b.see(".failures li:only-child", "old/000")
	b.press(".failures button", "Dismiss", kb.Enter)
	b.press("dialog button", "Dismiss the failure", kb.Enter)
	b.see(".aside", "No open failure has such")
	b.send("build/done", "build", value.NewDict("host", "<blink>"))
	b.press(`[aria-label="Filter failures"]`, "", "old/")
	b.see(".failures li:first-child", "old/229")
	b.press(".open-failures button", "Dismiss all", kb.Enter)
	b.press("dialog button", "Dismiss the failures", kb.Enter)
	b.see(".notice", "Dismissed 229 failures")

	b.press(`[aria-label="Filter failures"]`, "", kb.Backspace)
	b.see(".failures li:only-child", "<blink>")
	b.press(".failures button", "Retry", kb.Enter)
	b.see(".notice.bad", "failed too")
	b.checkInert()
	if _, err := b.Call(b.Context(), wire.Runner, wire.CallOf("reactor.dismiss", fn.Call("1,x"))); err == nil {
		b.Error("an id that is no number was dismissed")
	}
	b.visit("#/events?tag=natron/reaction/*/dismissed")
	b.click(".stream .row", "dismissed")
	b.see(".drawer .entry", "user:dev")
	b.visit("#/rules")
}

func steerARule(b *tab) {
	restart := func(app string, urgent bool) {
		b.send("restart/"+app, "app", app, "urgent", urgent, "build", value.NewDict("host", "web1"))
	}
	b.click(".rules a", "eu/restart")
	b.press("[name=for]", "", "soon")
	b.press(".rule button", "Pause", kb.Enter)
	b.see(".notice.bad", "soon")
	b.press("[name=for]", "", "30m\t"+markup)
	b.press(".rule button", "Pause", kb.Enter)
	b.see(".pauses", markup)
	restart("shop", true)
	restart("blog", true)
	restart("wiki", false)
	b.see(".queue tr", "restart/blog")
	b.see(".reasons .choice", "Paused2")
	b.see(".decisions li", "restart/shop")
	b.checkInert()

	b.press(`[aria-label="Only this key"]`, "", "blog")
	b.press(`[aria-label$="the key blog of eu/restart"]`, "Drop all", kb.Enter)
	b.press("dialog button", "Drop them", kb.Enter)
	b.see(".pauses", "It holds 1 reaction.")
	b.press(".pauses button", "Resume", kb.Enter)
	b.press("dialog button", "Resume it", kb.Enter)
	b.seeNo(".pauses li", "")

	b.press("[name=key]", "", "shop")
	b.press(".rule button", "Mute", kb.Enter)
	b.press("dialog button", "Mute it", kb.Enter)
	b.see(".pauses", "The key shop is muted")
	b.click(".reasons .choice", "Condition false")
	b.click(".decisions li:only-child a", "restart/wiki")
	b.see(".event-tag", "restart/wiki")
}

func tripABreaker(b *tab) {
	for range 2 {
		b.send("restart/blog", "app", "blog", "urgent", true)
	}
	b.visit("#/rules")
	b.see(".rules tbody tr:first-child", "Breaker tripped")
	b.click(".rules a", "eu/restart")
	b.see(".pauses", "Its breaker has paused the rule")
	b.see(".failures li", "restart/blog")
	b.press(".pauses button", "Drop and resume", kb.Enter)
	b.see("dialog", "mutes of its keys (1) end too")
	b.press("dialog button", "Drop and resume", kb.Enter)
	b.seeNo(".pauses li", "")
	b.visit("#/rules/absent")
	b.see(".state", "No rule of this name")
}

func watchConnections(b *tab) {
	b.click("nav a", "Connections")
	b.see(".connections li:has(.badge.good)", "chat")
	b.see(".connections li:has(.badge.bad):has(.toned.wait)", "pager")
	b.see(".connections .block", "500")
	b.see(".connections li:has(.badge.bad)", "sensors")
}
